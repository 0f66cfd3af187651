/* Walks a thread's frames from inside the interpreter, under the global lock. */
#ifndef VMSCOPE_PYTHON_STACK_H
#define VMSCOPE_PYTHON_STACK_H

#include "threads.h"

/* The first frame from `frame` outwards that has begun, with its record; or NULL. */
static inline py_frame *stack_next_begun(py_frame *frame, const code_record **record) {
    for (; frame; frame = frame->previous) {
        if (frame_is_shim(frame))
            continue;
        *record = codes_of(frame);
        if (VMS_LIKELY(code_has_begun(*record, frame_position(frame))))
            break;
    }
    return frame;
}

static inline vms_location stack_location(const py_frame *frame, const code_record *record) {
    return (vms_location){record->fn, VMS_TIER_INTERP, code_line(record, frame_position(frame))};
}

/* False without memory. */
bool stack_make_room(frame_list *list, size_t depth);

/* The program's frames from `innermost` outwards. They last until the thread's next call here. */
const vms_location *stack_list(py_thread *thread, py_frame *innermost, size_t *depth);

/* Tells the recorder where the thread's next event happens. */
void stack_locate(py_thread *thread);

/* Makes the recorder's stack that of the thread, without counting calls. */
void stack_rebuild(py_thread *thread);

/* The same after the hooks have been off, for all the turns that are under way. Regions go on. */
void stack_catch_up(py_thread *thread);

#endif
