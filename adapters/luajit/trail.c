/* LuaJIT marks no frame and reports no return, so frames are compared with what they held. Up to
 * twice CHECKED_FRAMES, all are. Beyond that only both ends of a coroutine's stack are, and a
 * stretch of the middle that moves on each time. */
#include "trail.h"

#include "adapter.h"
#include "snapshots.h"

enum { CHECKED_FRAMES = 128, CHECKED_MIDDLE = 16, FRAMES_FOR_A_LINE = 4 };

/* A frame that is in a coroutine's stack, and not only in a snapshot. */
typedef struct mark {
    vmj_value stamp;
    uint32_t slot;
    uint32_t located; /* The number of locations from the outermost to its own. */
} mark;

typedef struct member {
    const vmj_coroutine *coroutine;
    uint32_t first, end; /* Its marks. */
} member;

static struct {
    member members[VMJ_MAX_NESTING];
    uint32_t member_count;
    mark marks[VMJ_MAX_FRAMES]; /* Outermost first. */
    /* They fill the end of the array, so the outer ones stay in place. */
    vms_location locations[VMJ_MAX_FRAMES + 1];
    uint32_t depth, kept;
    uint32_t middle_turn;
} trail;

static vms_location *innermost(void) { return trail.locations + VMJ_MAX_FRAMES + 1 - trail.depth; }

void vmj_trail_forget(void) { trail.member_count = 0; }

/* It stands for the frame's function, and for the place in its caller that it returns to. */
static inline vmj_value stamp_of(const vmj_value *link) {
    vmj_value stamp = link[-1] * UINT64_C(0x9e3779b97f4a7c15) + *link;
    return (*link & 7) == VMJ_LINK_CONTINUATION ? stamp + (link[-2] << 16) : stamp;
}

static uint32_t first_change_in(const vmj_value *slots, uint32_t from, uint32_t end) {
    while (from < end && stamp_of(slots + trail.marks[from].slot) == trail.marks[from].stamp)
        from++;
    return from;
}

/* The first of a member's marks below `end` that no longer holds, or `end`. */
static uint32_t first_change(const member *known, uint32_t end) {
    const vmj_value *slots = known->coroutine->stack;
    if (end - known->first > 2 * CHECKED_FRAMES + CHECKED_MIDDLE) {
        uint32_t low = known->first + CHECKED_FRAMES, high = end - CHECKED_FRAMES;
        uint32_t middle = low + (trail.middle_turn += CHECKED_MIDDLE) % (high - low);
        if (first_change_in(slots, known->first, low) == low &&
            first_change_in(slots, middle, middle + CHECKED_MIDDLE) == middle + CHECKED_MIDDLE &&
            first_change_in(slots, high, end) == end)
            return end;
    }
    return first_change_in(slots, known->first, end);
}

/* The end of the marks that hold. A frame's line is in its callee's link, so the innermost frame
 * that matches is not among them. */
static uint32_t unchanged_end(const member *known, vmj_access access, const vmj_value *link) {
    const vmj_coroutine *coroutine = known->coroutine;
    uint32_t end = known->end;
    while (link && link >= coroutine->stack + VMJ_FIRST_LINK) {
        uint32_t slot = (uint32_t)(link - coroutine->stack);
        while (end > known->first && trail.marks[end - 1].slot > slot)
            end--;
        if (end == known->first)
            break;
        if (trail.marks[end - 1].slot == slot && trail.marks[end - 1].stamp == stamp_of(link)) {
            uint32_t changed = first_change(known, end - 1);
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
static bool stands_as_before(const member *known) {
    const vmj_coroutine *coroutine = known->coroutine;
    const vmj_value *link = coroutine->base - 1;
    if (known->end == known->first)
        return vmj_is_bottom(coroutine, link);
    const vmj_function *function = vmj_function_in(link[-1]);
    return function && function->builtin &&
           trail.marks[known->end - 1].slot == link - coroutine->stack &&
           first_change(known, known->end) == known->end;
}

static vmj_position read_innermost(vmj_stack *stack, const vmj_coroutine *coroutine) {
    const vmj_value *trace_base = vmj_execution_of(vmj.global)->trace_base;
    if (!trace_base)
        return vmj_saved_position(stack->access, coroutine);
    const vmj_trace *trace = vmj_trace_numbered(vmj.global, vmj.global->activity);
    bool placed = trace && vmj_trace_push_running(stack, trace, coroutine, 0);
    return (vmj_position){.base = trace_base, .skips_frame = placed};
}

static void add_location(vms_location location) {
    trail.depth++;
    *innermost() = location;
}

/* Adds frames to the last member. */
static void add_frames(const vmj_frame *frames, uint32_t count) {
    member *last = &trail.members[trail.member_count - 1];
    for (const vmj_frame *frame = frames + count; frame-- > frames;) {
        vms_location location = vmj_name_frame(&vmj.namer, frame);
        if (location.fn)
            add_location(location);
        if (frame->slot)
            trail.marks[last->end++] =
                (mark){stamp_of(last->coroutine->stack + frame->slot), frame->slot, trail.depth};
    }
}

/* Drops what has changed, and gives the number of marks that are left. The last member that is left
 * may have gained frames. */
static uint32_t drop_changes(const vmj_chain *chain, vmj_access access, vmj_position position) {
    uint32_t same = 0;
    while (same + 1 < chain->length && same + 1 < trail.member_count &&
           trail.members[same].coroutine == chain->members[same] &&
           stands_as_before(&trail.members[same]))
        same++;
    member *last = &trail.members[same];
    uint32_t first = same ? last[-1].end : 0;
    if (same < trail.member_count && last->coroutine == chain->members[same]) {
        const vmj_value *base = same + 1 == chain->length ? position.base : last->coroutine->base;
        last->end = unchanged_end(last, access, base - 1);
    } else {
        *last = (member){chain->members[same], first, first};
    }
    trail.member_count = same + 1;
    return last->end;
}

static void read_changes(vmj_stack *stack, const vmj_chain *chain, vmj_position position) {
    uint32_t marks = drop_changes(chain, stack->access, position);
    trail.depth = trail.kept = marks ? trail.marks[marks - 1].located : 0;
    stack->capacity -= marks > trail.depth ? marks : trail.depth;
    uint32_t changed = trail.member_count - 1;
    uint32_t floor = marks > trail.members[changed].first ? trail.marks[marks - 1].slot : 0;

    uint32_t ends[VMJ_MAX_NESTING + 1]; /* Where each member's frames end in `stack`. */
    ends[chain->length] = 0;
    for (uint32_t i = chain->length; i-- > changed;) {
        if (i + 1 < chain->length)
            position = vmj_saved_position(stack->access, chain->members[i]);
        vmj_stack_walk_one(stack, chain->members[i], position, i == changed ? floor : 0);
        ends[i] = stack->depth;
    }
    if (stack->truncated || stack->broken) {
        trail.depth = trail.kept = 0;
        add_location((vms_location){.fn = VMS_FN_TRUNCATED});
    }
    for (uint32_t i = changed; i < chain->length; i++) {
        if (i > changed)
            trail.members[trail.member_count++] =
                (member){chain->members[i], trail.members[i - 1].end, trail.members[i - 1].end};
        add_frames(stack->frames + ends[i + 1], ends[i] - ends[i + 1]);
    }
    if (stack->truncated || stack->broken)
        vmj_trail_forget();
}

/* With calls, the recorder knows the functions, and which of them may be at another line. */
static void read_lines(vmj_stack *stack, const vmj_chain *chain, vmj_position position) {
    size_t wanted = vms_locate_depth(vmj.thread) + FRAMES_FOR_A_LINE;
    if (wanted < stack->capacity)
        stack->capacity = (uint32_t)wanted;
    vmj_stack_walk_chain(stack, chain, position);
    trail.depth =
        (uint32_t)vmj_name_frames(&vmj.namer, stack->frames, stack->depth, trail.locations);
    memmove(innermost(), trail.locations, trail.depth * sizeof *trail.locations);
    trail.kept = 0;
}

uint32_t vmj_trail_read(void) {
    vmj_stack stack = vmj_scratch_stack(VMJ_MAX_FRAMES);
    if (vmj.global->activity == VMJ_EXITING) /* Frames are half written while a trace is left. */
        stack.access = VMJ_INTERRUPTED;
    vmj_chain chain;
    vmj_chain_find(&chain, vmj.global, vmj_execution_of(vmj.global)->running, stack.access);
    vmj_position position = read_innermost(&stack, chain.members[chain.length - 1]);
    if (vmj.features & VMS_RECORD_CALLS)
        read_lines(&stack, &chain, position);
    else
        read_changes(&stack, &chain, position);
    for (const vms_location *at = innermost(); at < innermost() + trail.depth; at++)
        if (at->tier != VMS_TIER_NATIVE)
            return at->line;
    return 0;
}

void vmj_trail_locate(void) {
    if (!trail.kept ||
        !vms_locate_above(vmj.thread, trail.kept, innermost(), trail.depth - trail.kept))
        vms_locate(vmj.thread, innermost(), trail.depth);
}
