/* The recording of a running process and its workers, with the options of recorder_options. */
#ifndef VMSCOPE_CLI_ATTACH_ATTACHMENT_H
#define VMSCOPE_CLI_ATTACH_ATTACHMENT_H

#include "cli/launch/destination.h"

typedef struct attachment attachment;

/* After NULL it has told the user why. SIGPIPE is ignored from here on. */
attachment *attachment_begin(int pid, const destination *profile);

/* Such as "Python 3.13.1, process 42 and 3 workers". For g_free. */
char *attachment_describe(const attachment *session);

/* False until some adapter has started. A process that is idle or stuck may not let it. */
bool attachment_has_begun(const attachment *session);

/* Adds what the processes send to the profile, and takes in new workers. Returns after `timeout_ms`
 * or a signal, or sooner. Call it at least twice a second. False once all have ended. */
bool attachment_serve(attachment *session, int timeout_ms);

void attachment_pause_or_resume(attachment *session);

/* Ends the recordings, takes the rest of them, and frees `session`. */
void attachment_end(attachment *session);

#endif
