#include "stack.h"

#include "../common/arrays.h"
#include "data_stack.h"
#include "newest.h"
#include "session.h"
#include "tasks.h"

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

static uint32_t *hint_for(located_stack *last, const py_frame *frame) {
    const size_t smallest_frame = 64;
    return &last->hints[(uintptr_t)frame / smallest_frame % LOCATED_HINTS];
}

/* Goes outwards from the located frame at `index`, which is running, down to the one at `floor`.
 * Gives the index of the first that has moved or has another caller, or SIZE_MAX.
 *
 * Each address comes from the list and not from the frame before it, so the loads do not wait for
 * each other. While no code has died, an instruction's address also tells which code it is in. */
static size_t find_change(const located_stack *last, size_t index, size_t floor) {
    const located_frame *entry = last->frames + index, *end = last->frames + floor;
    for (;; entry--) {
        const py_frame *frame = *(const py_frame *const volatile *)&entry->frame;
        if (frame_instruction(frame) != entry->instruction ||
            (FREE_THREADED && !frame_is_shim(frame) && frame_code(frame) != entry->code))
            break;
        if (entry == end) {
            if (frame->previous == (floor ? entry[-1].frame : NULL))
                return SIZE_MAX;
            break;
        }
        if (frame->previous != entry[-1].frame)
            break;
    }
    return (size_t)(entry - last->frames);
}

/* Fills `walked` with the `*count` frames that have changed, and gives how many have not. */
static size_t walk_changed(py_thread *thread, bool has_same_code, size_t *count) {
    located_stack *last = &thread->located;
    size_t intact = count_intact(last), unchecked = has_same_code ? last->depth : 0;
    const py_frame *anchor = intact ? last->frames[intact - 1].frame : NULL;
    frame_list *into = &thread->walked;
    py_frame *frame = current_frame(thread->state);
    for (*count = 0; frame && frame != anchor; frame = frame->previous) {
        size_t index = *hint_for(last, frame);
        if (index < unchecked && index >= intact && last->frames[index].frame == frame &&
            (unchecked = find_change(last, index, intact)) == SIZE_MAX)
            return index + 1;
        if (!GROW(into->frames, into->frame_capacity, *count + 1))
            return 0;
        into->frames[(*count)++] = frame;
    }
    return frame ? intact : 0;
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
        const code_record *record = frame_is_shim(frame) ? NULL : codes_of(frame);
        bool is_shown =
            record && record->role == ROLE_PROGRAM && code_has_begun(record, frame_position(frame));
        if (is_shown)
            thread->walked.locations[shown++] = stack_location(frame, record);
        /* A shim or a generator's frame lies elsewhere, and counts with the frames that it has
         * called. */
        if (frame->owner == FRAME_OWNED_BY_THREAD)
            chunk = chunk_of(chunk, frame);
        added[count - 1 - i] =
            (located_frame){frame, frame_instruction(frame), frame_code(frame), chunk, is_shown, 0};
    }
    for (; count--; added++, last->depth++) {
        *hint_for(last, added->frame) = (uint32_t)last->depth;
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
    uint64_t deaths = codes_deaths();
    size_t count, kept = walk_changed(thread, last->deaths == deaths, &count);
    last->depth = kept;
    last->frees = data_stack_frees();
    last->deaths = deaths;
    if (!GROW(last->frames, last->capacity, kept + count) ||
        !GROW(thread->walked.locations, thread->walked.location_capacity, count))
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
    newest_report();
    if (recording(VMS_RECORD_CALLS)) {
        if (thread->target == thread->own) {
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

void stack_catch_up(py_thread *thread) {
    size_t most = 1, count = 0;
    for (const py_frame *frame = current_frame(thread->state); frame; frame = frame->previous)
        most++;
    for (const py_task *task = thread->task; task; task = task->resumer)
        most++;
    vms_running_frame *frames = malloc(most * sizeof *frames);
    if (!frames)
        vms_loss(thread->recording, "stacks that could not be rebuilt", 1);
    const py_task *task = thread->task;
    for (const py_frame *frame = current_frame(thread->state); frames; frame = frame->previous) {
        for (; task && (task->base == frame || !frame); task = task->resumer)
            frames[count++] = (vms_running_frame){.token = VMS_FRAME_BASE};
        if (!frame)
            break;
        const code_record *record = frame_is_shim(frame) ? NULL : codes_of(frame);
        if (record && record->role == ROLE_PROGRAM && code_has_begun(record, frame_position(frame)))
            frames[count++] = (vms_running_frame){record->fn, VMS_TIER_INTERP, (uintptr_t)frame};
    }
    vms_stack_rebuild(thread->own, frames, count);
    free(frames);
}
