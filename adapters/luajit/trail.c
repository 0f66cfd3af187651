/* LuaJIT marks no frame and reports no return, so frames are compared with what they held. Up to
 * twice CHECKED_FRAMES, all are. Beyond that only both ends of a coroutine's stack are, and a
 * stretch of the middle that moves on each time. */
#include "trail.h"

#include "running_trace.h"
#include "snapshots.h"

enum { CHECKED_FRAMES = 128, CHECKED_MIDDLE = 16, FRAMES_FOR_A_LINE = 4 };

static vms_location *innermost(vmj_state *state) {
    return state->trail.locations + VMJ_MAX_FRAMES + 1 - state->trail.depth;
}

void vmj_trail_forget(vmj_state *state) { state->trail.member_count = 0; }

/* It stands for the frame's function, and for the place in its caller that it returns to. */
static inline vmj_value stamp_of(const vmj_value *link) {
    vmj_value stamp = link[-1] * UINT64_C(0x9e3779b97f4a7c15) + *link;
    return (*link & 7) == VMJ_LINK_CONTINUATION ? stamp + (link[-2] << 16) : stamp;
}

static uint32_t first_change_in(vmj_state *state, const vmj_value *slots, uint32_t from,
                                uint32_t end) {
    while (from < end &&
           stamp_of(slots + state->trail.marks[from].slot) == state->trail.marks[from].stamp)
        from++;
    return from;
}

/* The first of a member's marks below `end` that no longer holds, or `end`. */
static uint32_t first_change(vmj_state *state, const vmj_trail_member *known, uint32_t end) {
    const vmj_value *slots = known->coroutine->stack;
    if (end - known->first > 2 * CHECKED_FRAMES + CHECKED_MIDDLE) {
        uint32_t low = known->first + CHECKED_FRAMES, high = end - CHECKED_FRAMES;
        uint32_t middle = low + (state->trail.middle_turn += CHECKED_MIDDLE) % (high - low);
        if (first_change_in(state, slots, known->first, low) == low &&
            first_change_in(state, slots, middle, middle + CHECKED_MIDDLE) ==
                middle + CHECKED_MIDDLE &&
            first_change_in(state, slots, high, end) == end)
            return end;
    }
    return first_change_in(state, slots, known->first, end);
}

/* The end of the marks that hold. A frame's line is in its callee's link, so the innermost frame
 * that matches is not among them. */
static uint32_t unchanged_end(vmj_state *state, const vmj_trail_member *known, vmj_access access,
                              const vmj_value *link) {
    const vmj_coroutine *coroutine = known->coroutine;
    uint32_t end = known->end;
    while (link && link >= coroutine->stack + VMJ_FIRST_LINK) {
        uint32_t slot = (uint32_t)(link - coroutine->stack);
        while (end > known->first && state->trail.marks[end - 1].slot > slot)
            end--;
        if (end == known->first)
            break;
        if (state->trail.marks[end - 1].slot == slot &&
            state->trail.marks[end - 1].stamp == stamp_of(link)) {
            uint32_t changed = first_change(state, known, end - 1);
            if (changed == end - 1)
                return changed;
            end = changed;
        }
        link =
            access == VMJ_AT_REST ? vmj_caller_link(link) : vmj_find_caller(coroutine, link, *link);
    }
    return known->first;
}

/* A resumer stands in a C function, which has no line that could change. */
static bool stands_as_before(vmj_state *state, const vmj_trail_member *known) {
    const vmj_coroutine *coroutine = known->coroutine;
    const vmj_value *link = coroutine->base - 1;
    if (known->end == known->first)
        return vmj_is_bottom(coroutine, link);
    const vmj_function *function = vmj_function_in(link[-1]);
    return function && function->builtin &&
           state->trail.marks[known->end - 1].slot == link - coroutine->stack &&
           first_change(state, known, known->end) == known->end;
}

static vmj_position read_innermost(vmj_state *state, vmj_stack *stack,
                                   const vmj_coroutine *coroutine) {
    const vmj_value *trace_base = vmj_execution_of(state->global)->trace_base;
    if (!trace_base)
        return vmj_saved_position(stack->access, coroutine);
    uintptr_t address = 0;
    const vmj_trace *trace = vmj_running_trace(state->global, coroutine, NULL, &address);
    bool placed = trace && vmj_trace_push_running(stack, trace, coroutine, address);
    return (vmj_position){.base = trace_base, .skips_frame = placed};
}

static void add_location(vmj_state *state, vms_location location) {
    state->trail.depth++;
    *innermost(state) = location;
}

/* Adds frames to the last member. */
static void add_frames(vmj_state *state, const vmj_frame *frames, uint32_t count) {
    vmj_trail_member *last = &state->trail.members[state->trail.member_count - 1];
    for (const vmj_frame *frame = frames + count; frame-- > frames;) {
        vms_location location = vmj_name_frame(&state->namer, frame);
        if (location.fn)
            add_location(state, location);
        if (frame->slot)
            state->trail.marks[last->end++] = (vmj_trail_mark){
                stamp_of(last->coroutine->stack + frame->slot), frame->slot, state->trail.depth};
    }
}

/* Drops what has changed, and gives the number of marks that are left. The last member that is left
 * may have gained frames. */
static uint32_t drop_changes(vmj_state *state, const vmj_chain *chain, vmj_access access,
                             vmj_position position) {
    uint32_t same = 0;
    while (same + 1 < chain->length && same + 1 < state->trail.member_count &&
           state->trail.members[same].coroutine == chain->members[same] &&
           stands_as_before(state, &state->trail.members[same]))
        same++;
    vmj_trail_member *last = &state->trail.members[same];
    uint32_t first = same ? last[-1].end : 0;
    if (same < state->trail.member_count && last->coroutine == chain->members[same]) {
        const vmj_value *base = same + 1 == chain->length ? position.base : last->coroutine->base;
        last->end = unchanged_end(state, last, access, base - 1);
    } else {
        *last = (vmj_trail_member){chain->members[same], first, first};
    }
    state->trail.member_count = same + 1;
    return last->end;
}

static void read_changes(vmj_state *state, vmj_stack *stack, const vmj_chain *chain,
                         vmj_position position) {
    uint32_t marks = drop_changes(state, chain, stack->access, position);
    state->trail.depth = state->trail.kept = marks ? state->trail.marks[marks - 1].located : 0;
    stack->capacity -= marks > state->trail.depth ? marks : state->trail.depth;
    uint32_t changed = state->trail.member_count - 1;
    uint32_t floor =
        marks > state->trail.members[changed].first ? state->trail.marks[marks - 1].slot : 0;

    uint32_t ends[VMJ_MAX_NESTING + 1]; /* Where each member's frames end in `stack`. */
    ends[chain->length] = 0;
    for (uint32_t i = chain->length; i-- > changed;) {
        if (i + 1 < chain->length)
            position = vmj_saved_position(stack->access, chain->members[i]);
        vmj_stack_walk_one(stack, chain->members[i], position, i == changed ? floor : 0);
        ends[i] = stack->depth;
    }
    if (stack->truncated || stack->broken) {
        state->trail.depth = state->trail.kept = 0;
        add_location(state, (vms_location){.fn = VMS_FN_TRUNCATED});
    }
    for (uint32_t i = changed; i < chain->length; i++) {
        if (i > changed)
            state->trail.members[state->trail.member_count++] =
                (vmj_trail_member){chain->members[i], state->trail.members[i - 1].end,
                                   state->trail.members[i - 1].end};
        add_frames(state, stack->frames + ends[i + 1], ends[i] - ends[i + 1]);
    }
    if (stack->truncated || stack->broken)
        vmj_trail_forget(state);
}

/* With calls, the recorder knows the functions, and which of them may be at another line. */
static void read_lines(vmj_state *state, vmj_stack *stack, const vmj_chain *chain,
                       vmj_position position) {
    size_t wanted = vms_locate_depth(state->thread) + FRAMES_FOR_A_LINE;
    if (wanted < stack->capacity)
        stack->capacity = (uint32_t)wanted;
    vmj_stack_walk_chain(stack, chain, position);
    state->trail.depth = (uint32_t)vmj_name_frames(&state->namer, stack->frames, stack->depth,
                                                   state->trail.locations);
    memmove(innermost(state), state->trail.locations,
            state->trail.depth * sizeof *state->trail.locations);
    state->trail.kept = 0;
}

uint32_t vmj_trail_read(vmj_state *state) {
    vmj_stack stack = vmj_scratch_stack(state, VMJ_MAX_FRAMES);
    if (state->global->activity == VMJ_EXITING) /* Frames are half written while a trace is left. */
        stack.access = VMJ_INTERRUPTED;
    vmj_chain chain;
    vmj_chain_find(&chain, state->global, &state->turns, vmj_execution_of(state->global)->running,
                   stack.access);
    vmj_position position = read_innermost(state, &stack, chain.members[chain.length - 1]);
    if (state->features & VMS_RECORD_CALLS)
        read_lines(state, &stack, &chain, position);
    else
        read_changes(state, &stack, &chain, position);
    for (const vms_location *at = innermost(state); at < innermost(state) + state->trail.depth;
         at++)
        if (at->tier != VMS_TIER_NATIVE)
            return at->line;
    return 0;
}

void vmj_trail_locate(vmj_state *state) {
    if (!state->trail.kept || !vms_locate_above(state->thread, state->trail.kept, innermost(state),
                                                state->trail.depth - state->trail.kept))
        vms_locate(state->thread, innermost(state), state->trail.depth);
}
