/* Saved stacks for generators and coroutines. Needs the global lock.
 *
 * A generator is one frame, so resuming it normally just pushes that frame again. It gets a saved
 * stack only when that has more to hold: an open region, or an id for the trace. */
#ifndef VMSCOPE_PYTHON_GENERATORS_H
#define VMSCOPE_PYTHON_GENERATORS_H

#include "frame_events.h"

bool generators_any_saved(void);

/* Comes before the frame's first vms_enter. */
void generators_start(py_thread *thread, const py_frame *frame);

/* Gives the innermost frame a saved stack if it is a generator's, before it begins a region. */
void generators_keep_regions(py_thread *thread);

/* Each is false, and has done nothing, if the frame has no saved stack. */
bool generators_resume(py_thread *thread, const py_frame *frame);
bool generators_leave(py_thread *thread, const py_frame *frame, frame_event event);

/* A task's wait counts for the regions that it is in, and those are in its suspended frames. So
 * before the wait each such frame's stack is put back on the thread, and at the next turn as many
 * are taken off again. Lending is false if the frame has never begun a region. */
bool generators_lend_regions(py_thread *thread, const py_frame *frame);
void generators_take_back_regions(py_thread *thread);

void generators_forget_all(void);

#endif
