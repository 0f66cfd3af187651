/* What Python's hooks say of a frame, for the modules that keep the recorder's stack. */
#ifndef VMSCOPE_PYTHON_FRAME_EVENTS_H
#define VMSCOPE_PYTHON_FRAME_EVENTS_H

#include "threads.h"

typedef enum { FRAME_STARTS, FRAME_RESUMES, FRAME_YIELDS, FRAME_RETURNS, FRAME_RAISES } frame_event;

/* Ends the innermost frame, whose token is `token`. */
static inline void frame_end(py_thread *thread, uintptr_t token, frame_event event) {
    if (event == FRAME_RAISES)
        vms_unwind(thread->target, token);
    else
        vms_exit(thread->target, token);
}

#endif
