/* Reads a thread's frames, inlined and native ones included. */
#ifndef VMSCOPE_MOAR_WALK_H
#define VMSCOPE_MOAR_WALK_H

#include "threads.h"

/* As vms_host.walk_stack. */
bool walk_stack(void *context, vms_thread *recorded, vms_walk *walk);

/* Tells the recorder where the calling thread's next event happens, and gives the innermost frame.
 * That is all zero for a thread with no frames to show. */
vms_location walk_locate(moar_thread *thread);

/* As walk_locate for a new object, and gives its line. Objects are many, so with calls this spares
 * the recorder the lines of callers that are built into Rakudo, and for a replaced object those of
 * all callers. */
uint32_t walk_locate_object(moar_thread *thread, bool is_replaced);

/* How many inlined calls are open where the current frame is about to go on. */
size_t walk_open_inlines(const MVMThreadContext *tc);

#endif
