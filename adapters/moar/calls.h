/* The calls that a thread has open.
 *
 * The VM's profiling instructions say that something returned, but not what, and an inlined call
 * has no frame. So the adapter notes the frame that each call runs in, and gives the recorder one
 * exit for each. Allocations without `calls` use the same list, to know which frames have not
 * changed. */
#ifndef VMSCOPE_MOAR_CALLS_H
#define VMSCOPE_MOAR_CALLS_H

#include "threads.h"

/* A call that was suspended goes on, and is not counted again. */
void calls_reopen(moar_thread *thread, open_call call);

void calls_open(moar_thread *thread, open_call call);
void calls_close(moar_thread *thread);

/* Closes every call from `index` up. They keep their places in `calls`. */
void calls_close_from(moar_thread *thread, size_t index);

/* Moves the calls from `index` up to `tier`. */
void calls_move_to_tier(moar_thread *thread, size_t index, vms_tier tier);

/* Deoptimisation has given an inlined call the frame `own`. */
void calls_uninline(moar_thread *thread, const MVMFrame *own);

void calls_on_enter(MVMThreadContext *tc, MVMStaticFrame *frame, MVMuint64 mode);
void calls_on_exit(MVMThreadContext *tc);
void calls_on_unwind(MVMThreadContext *tc);

#endif
