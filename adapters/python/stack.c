#include "stack.h"

#include "data_stack.h"
#include "grow.h"
#include "memory.h"
#include "session.h"

bool stack_make_room(frame_list *list, size_t depth) {
    return GROW(list->frames, list->frame_capacity, depth) &&
           GROW(list->locations, list->location_capacity, depth);
}

/* Without memory, the outermost frames are left out. */
static size_t walk(frame_list *into, py_frame *frame, size_t limit) {
    size_t depth = 0;
    const code_record *record;
    for (; depth < limit && (frame = stack_next_begun(frame, &record)); frame = frame->previous) {
        if (record->role != ROLE_PROGRAM)
            continue;
        if (!stack_make_room(into, depth + 1))
            break;
        into->frames[depth] = frame;
        into->locations[depth++] = stack_location(frame, record);
    }
    return depth;
}

const vms_location *stack_list(py_thread *thread, py_frame *innermost, size_t *depth) {
    *depth = walk(&thread->walked, innermost, SIZE_MAX);
    return thread->walked.locations;
}

/* How many of the last located frames cannot have changed. A frame stands still while the chunk of
 * the data stack after its own is in use. Python may keep one chunk aside for reuse, and frees any
 * other that it leaves. So at most one chunk more was left than was freed, and the one before those
 * may have run. */
static size_t count_intact(const located_stack *last) {
    size_t intact = last->depth;
    for (uint64_t chunks = data_stack_frees() - last->frees + 2; chunks && intact; chunks--)
        intact = last->frames[intact - 1].before_chunk;
    return intact;
}

/* Fills `walked` with the frames above the `*intact` outermost, which becomes 0 on another stack.
 */
static size_t walk_changed(py_thread *thread, size_t *intact) {
    const py_frame *anchor = *intact ? thread->located.frames[*intact - 1].frame : NULL;
    py_frame *frame = current_frame(thread->state);
    frame_list *into = &thread->walked;
    size_t count = 0;
    for (; frame && frame != anchor && GROW(into->frames, into->frame_capacity, count + 1);
         frame = frame->previous)
        if (!frame_is_shim(frame))
            into->frames[count++] = frame;
    if (frame != anchor)
        *intact = 0;
    return count;
}

static bool is_unchanged(const located_frame *last, const py_frame *frame) {
    return last->frame == frame && last->code == frame_code(frame) &&
           last->position == frame_position(frame);
}

/* The chunk of a frame of the data stack, searched from the newest. */
static const _PyStackChunk *chunk_of(const _PyStackChunk *chunk, const py_frame *frame) {
    while (chunk && (uintptr_t)frame - (uintptr_t)chunk >= chunk->size)
        chunk = chunk->previous;
    return chunk;
}

/* Makes the `count` innermost of `walked` the top of the located stack, and fills its locations. */
static size_t push_frames(py_thread *thread, size_t count) {
    located_stack *last = &thread->located;
    located_frame *added = last->frames + last->depth;
    const _PyStackChunk *chunk = thread->state->datastack_chunk;
    size_t shown = 0;
    for (size_t i = 0; i < count; i++) {
        const py_frame *frame = thread->walked.frames[i];
        const code_record *record = codes_of(frame);
        bool is_shown =
            record->role == ROLE_PROGRAM && code_has_begun(record, frame_position(frame));
        if (is_shown)
            thread->walked.locations[shown++] = stack_location(frame, record);
        /* A generator's frame lies elsewhere, and counts with the frames that it has called. */
        if (frame->owner == FRAME_OWNED_BY_THREAD)
            chunk = chunk_of(chunk, frame);
        added[count - 1 - i] =
            (located_frame){frame, frame_code(frame), chunk, frame_position(frame), is_shown, 0};
    }
    for (; count--; added++, last->depth++) {
        if (last->depth) {
            added->shown += added[-1].shown;
            added->before_chunk =
                added->chunk == added[-1].chunk ? added[-1].before_chunk : last->depth;
        }
    }
    return shown;
}

/* Takes a time that does not grow with the depth of the stack. False if it must be done again. */
static bool locate_changes(py_thread *thread) {
    located_stack *last = &thread->located;
    size_t kept = count_intact(last), count = walk_changed(thread, &kept);
    py_frame *const *frames = thread->walked.frames;
    uint64_t deaths = codes_deaths();
    if (last->deaths == deaths)
        for (; count && kept < last->depth && is_unchanged(&last->frames[kept], frames[count - 1]);
             count--)
            kept++;
    last->depth = kept;
    last->frees = data_stack_frees();
    last->deaths = deaths;
    if (!GROW(last->frames, last->capacity, kept + count) ||
        !stack_make_room(&thread->walked, count))
        return true;
    const vms_location *locations = thread->walked.locations;
    size_t shown_before = kept ? last->frames[kept - 1].shown : 0;
    size_t shown = push_frames(thread, count);
    if (shown_before)
        return vms_locate_above(thread->own, shown_before, locations, shown);
    vms_locate(thread->own, locations, shown);
    return true;
}

void stack_locate(py_thread *thread) {
    memory_settle();
    if (recording(VMS_RECORD_CALLS)) {
        if (thread->probe == thread->own) {
            size_t depth =
                walk(&thread->walked, current_frame(thread->state), vms_locate_depth(thread->own));
            vms_locate(thread->own, thread->walked.locations, depth);
        }
        return;
    }
    __atomic_store_n(&thread->locating, true, __ATOMIC_RELAXED);
    if (!locate_changes(thread)) {
        thread->located.depth = 0;
        locate_changes(thread);
    }
    __atomic_store_n(&thread->locating, false, __ATOMIC_RELAXED);
}

void stack_rebuild(py_thread *thread) {
    vms_unwind_to(thread->own, VMS_FRAME_BASE);
    frame_list *list = &thread->walked;
    for (size_t i = walk(list, current_frame(thread->state), SIZE_MAX); i--;)
        vms_reenter(thread->own, list->locations[i].fn, VMS_TIER_INTERP,
                    (uintptr_t)list->frames[i]);
}
