#include "throws.h"

#include "calls.h"
#include "coroutines.h"
#include "grow.h"
#include "memory.h"
#include "session.h"

static shared_map entered; /* By frame. */
static _Atomic size_t entered_count;

void throws_install(void) {
    if (!recording(VMS_RECORD_CALLS))
        return;
    coroutines_watch(&PyCoro_Type);
    coroutines_watch(&PyGen_Type);
}

void throws_forget_all(void) {
    shared_map_clear(&entered);
    entered_count = 0;
}

bool throws_any_entered(void) { return entered_count > 0; }

bool throws_claim(const py_frame *frame) {
    if (!entered_count || !shared_map_remove(&entered, (uintptr_t)frame, 0))
        return false;
    entered_count--;
    calls_update_detour();
    return true;
}

throw_path throws_begin(PyObject *generator) {
    throw_path path = {0};
    size_t capacity = 0;
    py_frame *frame = hooked(VMS_RECORD_CALLS) ? coroutines_frame(generator) : NULL;
    py_thread *thread = frame && coroutines_awaited(frame) ? threads_known(current_state()) : NULL;
    if (!thread || thread->calibrating)
        return path;
    memory_settle();
    for (; frame && GROW(path.frames, capacity, path.count + 1);
         frame = coroutines_awaited(frame)) {
        if (shared_map_get(&entered, (uintptr_t)frame, 0))
            break;
        calls_enter(thread, frame, FRAME_RESUMES);
        entered_count += shared_map_put(&entered, (uintptr_t)frame, 0, true);
        path.frames[path.count++] = frame;
    }
    calls_update_detour();
    return path;
}

/* The frames that Python never announced are still suspended, and so alive. Were the inner one of
 * two closed without an event, the outer one would have gone on and dropped it. */
void throws_end(throw_path path) {
    size_t silent = 0;
    while (silent < path.count && throws_claim(path.frames[silent]))
        silent++;
    for (size_t i = silent; i < path.count; i++)
        throws_claim(path.frames[i]);
    py_thread *thread = silent ? threads_known(current_state()) : NULL;
    while (thread && silent--)
        if (vms_unwind_to(thread->probe, (uintptr_t)path.frames[silent]))
            calls_leave_suspended(thread, path.frames[silent]);
    free(path.frames);
}
