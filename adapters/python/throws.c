#include "throws.h"

#include "../common/arrays.h"
#include "calls.h"
#include "early_frames.h"
#include "newest.h"
#include "session.h"

void throws_install(void) {
    if (!recording(VMS_RECORD_CALLS))
        return;
    coroutines_watch(&PyCoro_Type);
    coroutines_watch(&PyGen_Type);
}

throw_path throws_begin(PyObject *generator) {
    throw_path path = {0};
    size_t capacity = 0;
    py_frame *frame = hooked(VMS_RECORD_CALLS) ? coroutines_frame(generator) : NULL;
    py_thread *thread = frame && coroutines_awaited(frame) ? threads_known(current_state()) : NULL;
    if (!thread || thread->calibrating)
        return path;
    newest_report();
    for (; frame && GROW(path.frames, capacity, path.count + 1);
         frame = coroutines_awaited(frame)) {
        if (early_frames_has(frame))
            break;
        calls_enter(thread, frame, FRAME_RESUMES);
        early_frames_add(frame);
        path.frames[path.count++] = frame;
    }
    detour_update();
    return path;
}

/* The frames that Python never announced are still suspended, and so alive. Were the inner one of
 * two closed without an event, the outer one would have gone on and dropped it. */
void throws_end(throw_path path) {
    size_t silent = 0;
    while (silent < path.count && early_frames_claim(path.frames[silent]))
        silent++;
    for (size_t i = silent; i < path.count; i++)
        early_frames_claim(path.frames[i]);
    py_thread *thread = silent ? threads_known(current_state()) : NULL;
    while (thread && silent--)
        if (vms_unwind_to(thread->target, (uintptr_t)path.frames[silent]))
            calls_leave_suspended(thread, path.frames[silent]);
    free(path.frames);
}
