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

/* The same for an object, giving its line. Objects are many, so with calls this spares the recorder
 * the lines of callers that are built into Rakudo, and for a replaced object those of all callers.
 */
uint32_t walk_locate_object(moar_thread *thread, bool is_replaced);

/* How many inlined calls are open where the current frame is about to go on. */
size_t walk_open_inlines(const MVMThreadContext *tc);

/* Waits for the walks of threads that are blocked or in native code, which a collection does not
 * wait for. They may go on during one, since a frame that has moved stays readable in its old
 * place. Call this before memory that such a walk may have reached is reused or freed. */
void walk_await_others(void);

#endif
