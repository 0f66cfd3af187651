#include "place.h"

#include "calls.h"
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

void place_forget_lines(void) {
    if (knows_lines)
        memset(known_lines, 0, sizeof known_lines);
    knows_lines = false;
}

static uint32_t line_of(const vm_frame *frame, bool allocating) {
    uintptr_t pc = (uintptr_t)frame->pc | allocating;
    struct known_line *known = &known_lines[pc * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LINE_BITS)];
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
    if (VMS_UNLIKELY(function_role_of(found) == ROLE_REGION))
        return (vms_location){function_region(frame->self), VMS_TIER_INTERP, 0};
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

/* The hooks have told the recorder the functions, and it needs only the lines that may be new. */
static void locate_lines(thread *state, vm_context *context, const vm_frame *allocating) {
    calls_synchronise(state, context);
    const vm_frame *top = context->frame, *bottom = vm_bottom(context);
    size_t wanted = vms_locate_depth(state->probe), depth = 0;
    if (!reserve(&locations, &location_capacity, bottom - top, sizeof *locations))
        return;
    for (const vm_frame *frame = top; frame < bottom && depth < wanted; frame++) {
        locations[depth] = locate(frame, top, allocating);
        depth += locations[depth].fn != 0;
    }
    vms_locate(state->probe, locations, depth);
}

/* A frame that still bears the stamp of an earlier event has not returned since, so its callers
 * have not moved. Gives how many frames lie outside the innermost such frame. */
static size_t count_unchanged(const thread *state, const vm_context *context) {
    const vm_frame *bottom = vm_bottom(context);
    size_t count = bottom - context->frame;
    for (size_t at = count < state->placed_count ? count : state->placed_count; at-- > 0;) {
        const vm_frame *frame = bottom - 1 - at;
        if (vm_stamp_of(frame) == state->placed[at].stamp && !is_clause(frame))
            return at;
    }
    return 0;
}

/* False if the recorder no longer has the frames outside the `unchanged` outermost ones. */
static bool locate_above(thread *state, const vm_context *context, size_t unchanged,
                         const vm_frame *allocating) {
    static uint32_t stamp;
    const vm_frame *top = context->frame, *bottom = vm_bottom(context);
    size_t count = bottom - top, kept = unchanged ? state->placed[unchanged].locations_outside : 0;
    state->placed_count = 0;
    if (!reserve(&state->placed, &state->placed_capacity, count, sizeof *state->placed) ||
        !reserve(&locations, &location_capacity, count + 1, sizeof *locations))
        return true;
    stamp = stamp % VM_STAMP_LIMIT + 1;
    vms_location *end = locations + count - unchanged, *innermost = end;
    for (size_t at = unchanged; at < count; at++) {
        const vm_frame *frame = bottom - 1 - at;
        vm_stamp(frame, stamp);
        state->placed[at] = (placed_frame){stamp, kept + (end - innermost)};
        vms_location here = locate(frame, top, allocating);
        if (here.fn)
            *--innermost = here;
    }
    state->placed_count = count;
    if (kept)
        return vms_locate_above(state->probe, kept, innermost, end - innermost);
    vms_locate(state->probe, innermost, end - innermost);
    return true;
}

static void place(thread *state, vm_context *context, const vm_frame *allocating) {
    if (!context->frame || !state->probe)
        return;
    if (session_records(VMS_RECORD_CALLS))
        locate_lines(state, context, allocating);
    else if (!locate_above(state, context, count_unchanged(state, context), allocating))
        locate_above(state, context, 0, allocating);
}

void place_next_event(thread *state, vm_context *context) { place(state, context, NULL); }

uint32_t place_next_allocation(thread *state, vm_context *context) {
    const vm_frame *top = context->frame;
    place(state, context, top);
    for (const vm_frame *frame = top; frame && frame < vm_bottom(context); frame++) {
        /* A C frame has no instruction, though old versions shift that NULL too. */
        if ((uintptr_t)frame->pc <= sizeof(VALUE))
            continue;
        vms_location here = locate(frame, top, top);
        if (here.tier != VMS_TIER_NATIVE)
            return here.line;
    }
    return 0;
}

void place_name_frames(const vm_context *context) {
    const vm_frame *frame = context->frame;
    for (int left = NAMED_FRAMES; left > 0 && frame && frame < vm_bottom(context); left--)
        function_of_frame(frame++);
}

void place_pin_frames(const vm_context *context) {
    for (const vm_frame *frame = context->frame; frame && frame < vm_bottom(context); frame++) {
        vm_frame_kind kind = vm_kind_of(frame->env[VM_ENV_FLAGS]);
        if (kind == VM_FRAME_OTHER || (kind != VM_FRAME_C && !frame->pc))
            continue;
        if (kind != VM_FRAME_C)
            rb_gc_mark(frame->iseq);
        if (function_is_by_method(kind))
            rb_gc_mark(vm_method_in(frame->env[VM_ENV_ENTRY]));
        function_of_frame(frame);
    }
}
