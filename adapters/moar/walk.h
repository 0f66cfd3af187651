/* Reads a thread's frames, inlined and native ones included. */
#ifndef VMSCOPE_MOAR_WALK_H
#define VMSCOPE_MOAR_WALK_H

#include "threads.h"

void walk_prepare(void);

/* For vms_host. */
bool walk_stack(void *context, vms_thread *recorded, vms_walk *walk);

/* Tells the recorder where the calling thread's next event happens, and gives the innermost frame.
 * That is all zero for a thread with no frames to show. */
vms_location walk_locate(moar_thread *thread);

/* How many inlined calls are open where the current frame is about to go on. */
size_t walk_open_inlines(const MVMThreadContext *tc);

/* A collection moves the frames of threads that are blocked or in native code. Each collecting
 * thread brackets that work, and no such thread is walked meanwhile. */
void walk_bar(void);
void walk_unbar(void);

#endif
