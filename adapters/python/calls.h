/* Turns the interpreter's call events into the recorder's. A frame's token is its address, and that
 * of the native call that it is making is the address plus one.
 *
 * The functions that return a bool say whether the place is worth hearing from again. */
#ifndef VMSCOPE_PYTHON_CALLS_H
#define VMSCOPE_PYTHON_CALLS_H

#include "detour.h"
#include "frame_events.h"
#include "natives.h"

bool calls_enter_slowly(py_thread *thread, py_frame *frame, code_record *record, frame_event event);
bool calls_leave_slowly(py_thread *thread, py_frame *frame, frame_event event);
bool calls_native_slowly(py_thread *thread, py_frame *frame, vms_fn fn);

/* Takes a generator's frame, which is the innermost, off the stack without reading it. */
void calls_leave_suspended(py_thread *thread, py_frame *frame);

static inline bool calls_enter(py_thread *thread, py_frame *frame, frame_event event) {
    code_record *record = codes_of(frame);
    if (VMS_UNLIKELY(record->role != thread->role || detour_is_needed))
        return calls_enter_slowly(thread, frame, record, event);
    if (event == FRAME_STARTS)
        vms_enter(thread->target, record->fn, VMS_TIER_INTERP, (uintptr_t)frame);
    else
        vms_reenter(thread->target, record->fn, VMS_TIER_INTERP, (uintptr_t)frame);
    return true;
}

static inline bool calls_leave(py_thread *thread, py_frame *frame, frame_event event) {
    if (VMS_UNLIKELY(vms_top_frame(thread->target) != (uintptr_t)frame || detour_is_needed))
        return calls_leave_slowly(thread, frame, event);
    frame_end(thread, (uintptr_t)frame, event);
    return true;
}

/* `frame` is about to call `callable`, which may be written in Python. `first_argument` may be
 * NULL. */
static inline bool calls_native(py_thread *thread, py_frame *frame, PyObject *callable,
                                PyObject *first_argument) {
    vms_fn fn = PyFunction_Check(callable) ? 0 : natives_of(callable, first_argument);
    if (VMS_UNLIKELY(vms_top_frame(thread->target) != (uintptr_t)frame))
        return calls_native_slowly(thread, frame, fn);
    if (fn)
        vms_enter(thread->target, fn, VMS_TIER_NATIVE, (uintptr_t)frame + 1);
    return true;
}

/* Python also announces the end of calls that got no frame, or began before the recording. */
static inline void calls_native_end(py_thread *thread, py_frame *frame, frame_event event) {
    uintptr_t top = vms_top_frame(thread->target);
    if (top == (uintptr_t)frame + 1)
        frame_end(thread, top, event);
    else if (VMS_UNLIKELY(top != (uintptr_t)frame))
        calls_native_slowly(thread, frame, 0);
}

#endif
