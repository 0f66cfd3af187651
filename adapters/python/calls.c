#include "calls.h"

#include "arguments.h"
#include "early_frames.h"
#include "generators.h"
#include "opcodes.h"
#include "session.h"
#include "stack.h"

static bool is_generator(const py_frame *frame) { return frame->owner == FRAME_OWNED_BY_GENERATOR; }

bool calls_enter_slowly(py_thread *thread, py_frame *frame, code_record *record,
                        frame_event event) {
    /* A signal handler or a finaliser can run inside a calibration loop. */
    if (record->role == ROLE_PROGRAM && thread->calibrating)
        threads_leave_calibration(thread);
    if (record->role != thread->role)
        return record->role != ROLE_UNHOOKED;

    bool observing = event == FRAME_STARTS && record->role == ROLE_PROGRAM &&
                     recording(VMS_RECORD_TYPES) && arguments_observe(record, frame);
    if (!recording(VMS_RECORD_CALLS))
        return observing;

    if (event == FRAME_STARTS) {
        if (is_generator(frame))
            generators_start(thread, frame);
        if (recording(VMS_RECORD_TRACE))
            vms_trace_arguments(thread->target, arguments_count(frame));
        vms_enter(thread->target, record->fn, VMS_TIER_INTERP, (uintptr_t)frame);
    } else if (!early_frames_claim(frame) && !generators_resume(thread, frame)) {
        vms_reenter(thread->target, record->fn, VMS_TIER_INTERP, (uintptr_t)frame);
    }
    return true;
}

/* A library may exchange a thread's frames without telling any hook. */
static void make_innermost(py_thread *thread, py_frame *frame) {
    if (vms_unwind_to(thread->target, (uintptr_t)frame) || thread->calibrating)
        return;
    if (!session.wakes) /* Frames have also come and gone unseen during a pause. */
        vms_note(session.recording, VMS_RECORD_CALLS,
                 "The program switched stacks without telling Python's hooks. The "
                 "stack was rebuilt each time, and the losses count how often.");
    stack_rebuild(thread);
}

/* An interrupt or an overflow can end a frame on its way in, before Python has announced it. */
static bool was_never_entered(const py_thread *thread, const py_frame *frame, frame_event event) {
    return event == FRAME_RAISES && vms_top_frame(thread->target) != (uintptr_t)frame &&
           (!code_has_begun(codes_of(frame), frame_position(frame)) ||
            opcodes[frame_opcode(frame)].base == RESUME);
}

bool calls_leave_slowly(py_thread *thread, py_frame *frame, frame_event event) {
    code_role role = codes_of(frame)->role;
    if (role != thread->role || !recording(VMS_RECORD_CALLS))
        return role != ROLE_UNHOOKED;
    if (was_never_entered(thread, frame, event))
        return true;
    make_innermost(thread, frame);
    if (!is_generator(frame) || !generators_leave(thread, frame, event))
        frame_end(thread, (uintptr_t)frame, event);
    return true;
}

void calls_leave_suspended(py_thread *thread, py_frame *frame) {
    if (!generators_leave(thread, frame, FRAME_YIELDS))
        frame_end(thread, (uintptr_t)frame, FRAME_YIELDS);
}

bool calls_native_slowly(py_thread *thread, py_frame *frame, vms_fn fn) {
    code_role role = codes_of(frame)->role;
    if (role != thread->role || !recording(VMS_RECORD_CALLS))
        return role != ROLE_UNHOOKED;
    make_innermost(thread, frame);
    if (fn)
        vms_enter(thread->target, fn, VMS_TIER_NATIVE, (uintptr_t)frame + 1);
    return true;
}
