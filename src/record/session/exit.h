/* Finishes the stream of a process that is about to end. The thread that ends it may be in a signal
 * handler, and may have been interrupted in malloc or in a probe. So the writer thread does the
 * work, and the other only waits for it, and never for ever. */
#ifndef VMSCOPE_RECORD_SESSION_EXIT_H
#define VMSCOPE_RECORD_SESSION_EXIT_H

#include "record/recording.h"

/* Has exit and quick_exit finish the stream. Needs the control lock. */
void vms__exit_watch(void);

/* Say whether this process has a stream to finish, and a writer thread to do it. A child process
 * starts with no stream. Both need the control lock. */
void vms__exit_set_stream(bool is_open);
void vms__exit_set_writer(bool is_running);

/* True if this very process has a stream and a writer thread. Safe in a child of vfork. */
bool vms__exit_has_writer(void);

/* The writer thread calls this whenever it wakes. False if it has stopped the recording. */
bool vms__exit_serve(vms_recording *recording);

/* Writes all that was recorded and an end chunk. Recording goes on, in case the process does. Safe
 * in signal handlers and in a child of vfork, and leaves errno alone. */
void vms__end_stream(vms__end_reason reason);

/* The same, as a vms__before_death. From then on the process can end in no other way. */
bool vms__end_stream_by_signal(int number, bool may_run_on);

#endif
