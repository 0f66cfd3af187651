#include "stack.h"

#include "grow.h"
#include "memory.h"
#include "session.h"

static vms_location *locations;
static uintptr_t *tokens;
static size_t location_capacity, token_capacity;

/* Without memory, the outermost frames are left out. */
static size_t walk(const py_thread *thread, bool with_tokens) {
    size_t depth = 0;
    const code_record *record;
    for (py_frame *frame = current_frame(thread->state); (frame = stack_next_begun(frame, &record));
         frame = frame->previous) {
        if (record->role != ROLE_PROGRAM)
            continue;
        if (!GROW(locations, location_capacity, depth + 1) ||
            (with_tokens && !GROW(tokens, token_capacity, depth + 1)))
            break;
        if (with_tokens)
            tokens[depth] = (uintptr_t)frame;
        locations[depth++] =
            (vms_location){record->fn, VMS_TIER_INTERP, code_line(record, frame_position(frame))};
    }
    return depth;
}

void stack_locate(py_thread *thread) {
    memory_settle();
    if (recording(VMS_RECORD_CALLS))
        return;
    __atomic_store_n(&thread->locating, true, __ATOMIC_RELAXED);
    size_t depth = walk(thread, false);
    vms_locate(thread->own, locations, depth);
    __atomic_store_n(&thread->locating, false, __ATOMIC_RELAXED);
}

void stack_rebuild(py_thread *thread) {
    vms_unwind_to(thread->own, VMS_FRAME_BASE);
    for (size_t i = walk(thread, true); i--;)
        vms_reenter(thread->own, locations[i].fn, VMS_TIER_INTERP, tokens[i]);
}
