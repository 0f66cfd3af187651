#include "place.h"

#include "../../common/hashes.h"
#include "functions.h"

#include <stdlib.h>
#include <string.h>

enum { LINE_BITS = 12, NAMED_FRAMES = 2048 };

/* A JIT can leave a frame with the `pc` of other code, so the key has both. */
static struct known_line {
    uintptr_t pc;
    VALUE iseq;
    uint32_t line;
} known_lines[1 << LINE_BITS];

static bool knows_lines;

/* Filled for one event at a time. */
static vms_location *locations;
static size_t location_capacity;
static struct {
    const vm_context **fibers; /* Innermost first. */
    size_t count, capacity;
} stack;

static place_synchroniser *synchronise_calls;

void place_init(place_synchroniser *synchronise) { synchronise_calls = synchronise; }

void place_forget_lines(void) {
    if (knows_lines)
        memset(known_lines, 0, sizeof known_lines);
    knows_lines = false;
}

static uint32_t line_of(const vm_frame *frame, bool allocating) {
    uintptr_t pc = (uintptr_t)frame->pc | allocating;
    struct known_line *known = &known_lines[hash_index(pc, LINE_BITS)];
    if (VMS_UNLIKELY(known->pc != pc || known->iseq != frame->iseq)) {
        uint32_t line = (allocating ? vm_allocating_line : vm_line)(frame->iseq, frame->pc);
        *known = (struct known_line){pc, frame->iseq, line};
        knows_lines = true;
    }
    return known->line;
}

static bool is_clause(const vm_frame *frame) {
    return vm_kind_of(frame->env[VM_ENV_FLAGS]) == VM_FRAME_RESCUE;
}

/* A function that runs a rescue or ensure clause is at the line of that clause, which is a frame of
 * its own. `allocating` is the frame that the allocator's hook has interrupted, or NULL. */
static inline vms_location locate(const vm_frame *frame, const vm_frame *top,
                                  const vm_frame *allocating) {
    function found = function_of_frame(frame);
    if (!function_id(found) || function_is_native(found))
        return (vms_location){function_id(found), VMS_TIER_NATIVE, 0};
    const vm_frame *running = frame;
    while (running > top && is_clause(running - 1))
        running--;
    return (vms_location){function_id(found), place_tier(frame->jit_return),
                          line_of(running, running == allocating)};
}

static bool reserve(void *array, size_t *capacity, size_t count, size_t item_size) {
    if (VMS_LIKELY(count <= *capacity))
        return true;
    void *larger = realloc(*(void **)array, 2 * count * item_size);
    if (!larger) {
        vms_loss(session.recording, "events whose place was lost for lack of memory", 1);
        return false;
    }
    *(void **)array = larger;
    *capacity = 2 * count;
    return true;
}

static size_t frame_count(const vm_context *context) {
    return context->frame ? vm_bottom(context) - context->frame : 0;
}

/* Adds a fiber's frames to the `depth` locations that there are, until there are `wanted`. */
static size_t add_frames(const vm_context *context, size_t depth, size_t wanted,
                         const vm_frame *allocating) {
    const vm_frame *top = context->frame;
    size_t count = frame_count(context);
    if (!reserve(&locations, &location_capacity, depth + count, sizeof *locations))
        return depth;
    for (size_t at = 0; at < count && depth < wanted; at++) {
        locations[depth] = locate(top + at, top, allocating);
        depth += locations[depth].fn != 0;
    }
    return depth;
}

const vms_location *place_stack(const vm_context *innermost, const vm_context *outermost,
                                size_t *depth) {
    *depth = 0;
    for (const vm_context *at = innermost; at; at = at == outermost ? NULL : vm_fiber_resumer(at))
        *depth = add_frames(at, *depth, SIZE_MAX, NULL);
    return locations;
}

/* The hooks have told the recorder the functions, and it needs only the lines that may be new. */
static void locate_lines(thread *state, vm_context *context, const vm_frame *allocating) {
    synchronise_calls(state, context);
    size_t wanted = vms_locate_depth(state->recorded), depth = 0;
    for (; context && depth < wanted; context = thread_calling_fiber(state, context))
        depth = add_frames(context, depth, wanted, allocating);
    vms_locate(state->recorded, locations, depth);
}

/* Lists the running fiber and its resumers, and gives the number of their frames. */
static size_t list_fibers(const thread *state, const vm_context *context) {
    size_t frames = 0;
    for (stack.count = 0;
         context && reserve(&stack.fibers, &stack.capacity, stack.count + 1, sizeof(void *));
         context = thread_calling_fiber(state, context)) {
        stack.fibers[stack.count++] = context;
        frames += frame_count(context);
    }
    return frames;
}

/* A frame that still bears the stamp of an earlier event has not returned since, so its callers in
 * that fiber have not moved. Gives how many frames lie outside the innermost such frame, among the
 * fibers whose resumers have not moved either. */
static size_t count_unchanged(const thread *state) {
    size_t unchanged = 0;
    for (size_t fiber = stack.count, outside = 0; fiber-- > 0 && outside < state->placed_count;) {
        const vm_frame *bottom = vm_bottom(stack.fibers[fiber]);
        size_t count = frame_count(stack.fibers[fiber]), known = state->placed_count - outside;
        size_t at = count < known ? count : known;
        while (at && (vm_stamp_of(bottom - at) != state->placed[outside + at - 1].stamp ||
                      is_clause(bottom - at)))
            at--;
        if (at)
            unchanged = outside + at - 1;
        if (at < count)
            break;
        outside += count;
    }
    return unchanged;
}

/* For the `count` frames of the listed fibers. False if the recorder no longer has those outside
 * the `unchanged` outermost ones. */
static bool locate_above(thread *state, size_t count, size_t unchanged,
                         const vm_frame *allocating) {
    static uint32_t stamp;
    size_t kept = unchanged ? state->placed[unchanged].locations_outside : 0;
    state->placed_count = 0;
    if (!reserve(&state->placed, &state->placed_capacity, count, sizeof *state->placed) ||
        !reserve(&locations, &location_capacity, count + 1, sizeof *locations))
        return true;
    stamp = stamp % VM_STAMP_LIMIT + 1;
    vms_location *end = locations + count - unchanged, *innermost = end;
    for (size_t fiber = stack.count, outside = 0, at = unchanged; fiber-- > 0;) {
        const vm_context *context = stack.fibers[fiber];
        for (size_t inside = outside + frame_count(context); at < inside; at++) {
            const vm_frame *frame = vm_bottom(context) - 1 - (at - outside);
            vm_stamp(frame, stamp);
            state->placed[at] = (placed_frame){stamp, kept + (end - innermost)};
            vms_location here = locate(frame, context->frame, allocating);
            if (here.fn)
                *--innermost = here;
        }
        outside += frame_count(context);
    }
    state->placed_count = count;
    if (kept)
        return vms_locate_above(state->recorded, kept, innermost, end - innermost);
    vms_locate(state->recorded, innermost, end - innermost);
    return true;
}

static void place(thread *state, vm_context *context, const vm_frame *allocating) {
    if (!context->frame || !state->recorded)
        return;
    if (session_records(VMS_RECORD_CALLS)) {
        locate_lines(state, context, allocating);
        return;
    }
    size_t count = list_fibers(state, context);
    if (!locate_above(state, count, count_unchanged(state), allocating))
        locate_above(state, count, 0, allocating);
}

void place_next_event(thread *state, vm_context *context) { place(state, context, NULL); }

static uint32_t place_with_line(thread *state, vm_context *context, const vm_frame *allocating) {
    place(state, context, allocating);
    vms_locate_native(state->recorded, NULL, NULL);
    for (; context; context = thread_calling_fiber(state, context)) {
        const vm_frame *top = context->frame;
        for (const vm_frame *frame = top; frame && frame < vm_bottom(context); frame++) {
            /* A C frame has no instruction, though old versions shift that NULL too. */
            if ((uintptr_t)frame->pc <= sizeof(VALUE))
                continue;
            vms_location here = locate(frame, top, allocating);
            if (here.tier != VMS_TIER_NATIVE)
                return here.line;
        }
    }
    return 0;
}

uint32_t place_next_allocation(thread *state, vm_context *context) {
    return place_with_line(state, context, context->frame);
}

uint32_t place_next_block(thread *state, vm_context *context) {
    return place_with_line(state, context, NULL);
}

void place_name_frames(const vm_context *context) {
    for (int left = NAMED_FRAMES; context && left > 0; context = vm_fiber_resumer(context))
        for (size_t at = 0; at < frame_count(context) && left > 0; at++, left--)
            function_of_frame(context->frame + at);
}

static void pin_frame(const vm_frame *frame) {
    vm_frame_kind kind = vm_kind_of(frame->env[VM_ENV_FLAGS]);
    if (kind == VM_FRAME_OTHER || (kind != VM_FRAME_C && !frame->pc))
        return;
    if (kind != VM_FRAME_C)
        rb_gc_mark(frame->iseq);
    if (function_is_by_method(kind))
        rb_gc_mark(vm_method_in(frame->env[VM_ENV_ENTRY]));
    function_of_frame(frame);
}

void place_pin_frames(const vm_context *context) {
    for (; context; context = vm_fiber_resumer(context))
        for (size_t at = 0; at < frame_count(context); at++)
            pin_frame(context->frame + at);
}
