#include "record/tree/frames.h"

#include "record/names/names.h"
#include "record/tasks/regions.h"

enum { MOST_FRAMES = 1 << 23 };

static uint64_t rebuilds;

void vms__outdate_saved_stacks(void) { VMS__ADD(rebuilds, 1); }

bool vms__stack_edit_begin(vms_thread *thread) {
    if (!vms__probe_begin(thread))
        return false;
    if (thread->mode & VMS__MODE_NO_CALLS)
        pthread_mutex_lock(&thread->lock);
    return true;
}

void vms__refresh_spans(vms_thread *thread) {
    if (!(thread->mode & VMS__MODE_NO_CALLS))
        return;
    vms__node *base = thread->frames->node, *phase = NULL;
    for (const vms__frame *frame = thread->frames; frame <= thread->head.top; frame++) {
        if (phase || frame->token == VMS__TOKEN_PHASE)
            phase = frame->node;
        else
            base = frame->node;
    }
    if (phase != thread->timed_phase)
        vms__settle(thread, vms__moment(thread->recording));
    if (!phase)
        thread->phase_place = 0;
    VMS__PUBLISH(thread->sample_base, base);
    VMS__POKE(thread->timed_phase, phase);
}

void vms__stack_edit_end(vms_thread *thread) {
    vms__refresh_spans(thread);
    if (thread->mode & VMS__MODE_NO_CALLS)
        pthread_mutex_unlock(&thread->lock);
}

/* A new node costs a page fault now and then, which is no part of the program's time. */
static vms__node *add_node(vms_thread *thread, vms__node *parent, uint32_t key) {
    bool owns_tree = thread->recording->features & VMS_RECORD_CALLS;
    vms__node *running = VMS__PEEK(thread->head.current);
    if (owns_tree)
        VMS__PUBLISH(thread->head.current, thread->tree.profiler);
    vms__node *node = vms__tree_add(&thread->tree, parent, key, vms_now_ns());
    if (owns_tree)
        VMS__PUBLISH(thread->head.current, running);
    if (node && thread->id)
        VMS__ADD(thread->recording->node_count, 1);
    return node;
}

static vms__node *truncated_node(vms_thread *thread, uint32_t key, vms__loss why) {
    vms__thread_lose(thread, why, 1);
    vms__node *truncated = thread->tree.truncated;
    vms__node *node = vms__tree_find(truncated, key);
    /* These nodes are limited too, since each thread could have one for every function. */
    const vms_recording *recording = thread->recording;
    if (!node &&
        VMS__PEEK(recording->node_count) < 2 * (recording->options->max_nodes + VMS__SPARE_NAMES))
        node = add_node(thread, truncated, key);
    return node ? node : truncated;
}

vms__node *vms__node_under(vms_thread *thread, vms__node *parent, uint32_t key, vms__entry entry,
                           bool accepted) {
    vms_recording *recording = thread->recording;
    if (vms__is_outside(parent)) {
        vms_thread *entering = entry == VMS__ENTRY_RESTORE ? NULL : thread;
        if (!accepted && !vms__filter_accepts(&recording->filter, entering, VMS__KEY_FN(key)))
            return vms__tree_outside(&thread->tree, key);
        parent = thread->tree.root;
    }
    vms__node *node = vms__tree_find(parent, key);
    if (node)
        return node;
    if (vms__figures_of(parent)->depth >= recording->options->max_depth)
        return truncated_node(thread, key, VMS__LOSS_DEPTH);
    if (VMS__PEEK(recording->node_count) >= recording->options->max_nodes)
        return truncated_node(thread, key, VMS__LOSS_NODES);
    node = add_node(thread, parent, key);
    return node ? node : truncated_node(thread, key, VMS__LOSS_NODE_MEMORY);
}

static bool grow_frames(vms_thread *thread) {
    size_t capacity = (size_t)(thread->head.last - thread->frames) + 1;
    size_t depth = (size_t)(thread->head.top - thread->frames);
    if (capacity >= MOST_FRAMES || !VMS__RESERVE(thread->frames, capacity, capacity + 1))
        return false;
    thread->head.top = thread->frames + depth;
    thread->head.last = thread->frames + capacity - 1;
    return true;
}

/* The frame is only counted, so that its return can be matched and its call is not lost. */
static void push_overflow(vms_thread *thread, vms__saved_frame frame, vms__entry entry) {
    vms__thread_lose(thread, VMS__LOSS_FRAMES, 1);
    if (frame.token >= VMS__TOKEN_PHASE || (thread->mode & VMS__MODE_NO_CALLS))
        return;
    thread->overflow++;
    vms__thread_set_mode(thread, VMS__MODE_OVERFLOW, true);
    if (entry != VMS__ENTRY_CALL || (thread->mode & VMS__MODE_PAUSED) ||
        vms__is_outside(thread->head.top->node))
        return;
    vms__node *node = truncated_node(thread, frame.key, VMS__LOSS_NODE_MEMORY);
    VMS__BUMP(node->calls, 1);
}

void vms__push(vms_thread *thread, vms__node *parent, vms__saved_frame frame, vms__entry entry) {
    vms__thread_head *head = &thread->head;
    if (VMS_UNLIKELY(thread->overflow || (head->top == head->last && !grow_frames(thread)))) {
        push_overflow(thread, frame, entry);
        return;
    }
    vms__node *node = parent;
    if (frame.token != VMS__TOKEN_FLOOR) {
        node = vms__tree_find(parent, frame.key);
        if (VMS_UNLIKELY(!node))
            node = vms__node_under(thread, parent, frame.key, entry, frame.accepted);
        if (!(thread->mode & VMS__MODE_PAUSED) && !vms__is_outside(node)) {
            if (entry == VMS__ENTRY_CALL)
                VMS__BUMP(node->calls, 1);
            else if (entry == VMS__ENTRY_REENTER)
                VMS__BUMP(vms__figures_of(node)->reentries, 1);
            if (thread->trace.on)
                vms__trace_push(thread, node->key, entry == VMS__ENTRY_CALL);
        }
    }
    if (entry == VMS__ENTRY_CALL && !vms__is_span(frame.token))
        thread->trace.arguments = 0;
    /* Such a frame may come back with no call, and vms_locate would then take it for one that never
     * left. */
    if (VMS_UNLIKELY(entry != VMS__ENTRY_CALL || (thread->mode & VMS__MODE_PAUSED)) &&
        !(thread->mode & VMS__MODE_NO_CALLS))
        thread->located_path.depth =
            vms__min(thread->located_path.depth, (size_t)(head->top - thread->frames) + 1);
    *++head->top = (vms__frame){node, frame.token};
    VMS__PUBLISH(head->current, node);
}

void vms__pop_to(vms_thread *thread, vms__frame *keep, vms__event_kind how) {
    vms__thread_head *head = &thread->head;
    if (VMS_UNLIKELY(thread->overflow)) {
        thread->overflow = 0;
        vms__thread_set_mode(thread, VMS__MODE_OVERFLOW, false);
    }
    const vms__open_regions *regions = &thread->tasks.regions;
    if (VMS_UNLIKELY(regions->count) &&
        thread->frames + regions->all[regions->count - 1].frame > keep)
        vms__regions_pop(thread, keep, how == VMS__EVENT_LEAVE);
    for (; thread->trace.on && head->top > keep; head->top--)
        if (head->top->token != VMS__TOKEN_FLOOR && !vms__is_outside(head->top->node))
            vms__trace_pop(thread,
                           vms__is_span(head->top->token) && how == VMS__EVENT_UNWIND ? 0 : how);
    head->top = keep;
    VMS__PUBLISH(head->current, keep->node);
}

vms__frame *vms__innermost_call(vms_thread *thread) {
    vms__frame *frame = thread->head.top;
    while (vms__is_span(frame->token))
        frame--;
    return frame;
}

vms__frame *vms__innermost_floor(vms_thread *thread) {
    vms__frame *frame = thread->head.top;
    while (frame->token != VMS__TOKEN_FLOOR)
        frame--;
    return frame;
}

void vms__frames_save(vms_thread *thread, const vms__frame *keep, vms_stack *into) {
    size_t count = (size_t)(thread->head.top - keep);
    if (!VMS__RESERVE(into->frames, into->capacity, count)) {
        vms__thread_lose(thread, VMS__LOSS_FRAMES, count - into->capacity);
        count = into->capacity;
    }
    bool filtered = thread->recording->filter.options;
    for (size_t i = 0; i < count; i++) {
        const vms__frame *frame = keep + 1 + i;
        bool accepted =
            filtered && vms__is_outside(frame[-1].node) && !vms__is_outside(frame->node);
        into->frames[i] = (vms__saved_frame){frame->token, frame->node->key, accepted};
    }
    into->count = count;
    into->rebuilds = VMS__PEEK(rebuilds);
    if (VMS_UNLIKELY(thread->tasks.regions.count | into->regions.count))
        vms__regions_save(thread, keep, &into->regions);
}

void vms__frames_restore(vms_thread *thread, const vms_stack *stack) {
    if (!stack)
        return;
    bool is_outdated = stack != &thread->scratch && stack->rebuilds != VMS__PEEK(rebuilds);
    /* The stack may have been saved in a recording of calls. Without calls nothing would pop its
     * calls, so only its spans are restored. */
    uintptr_t lowest = (thread->mode & VMS__MODE_NO_CALLS) || is_outdated ? VMS__TOKEN_PHASE : 0;
    for (size_t i = 0, next = 0; i < stack->count; i++) {
        const vms__open_region *region =
            next < stack->regions.count && stack->regions.all[next].frame == i
                ? &stack->regions.all[next++]
                : NULL;
        /* A task that runs on top of its creator is in that one's regions already. */
        if (stack->frames[i].token < lowest ||
            (region && region->is_inherited && vms__region_is_open(thread, region->instance)))
            continue;
        size_t depth = (size_t)(thread->head.top - thread->frames);
        vms__push(thread, thread->head.top->node, stack->frames[i], VMS__ENTRY_RESTORE);
        if (region && thread->head.top > thread->frames + depth)
            vms__region_restore(thread, *region);
    }
}

void vms__frames_restore_scratch(vms_thread *thread) {
    vms__frames_restore(thread, &thread->scratch);
    vms__regions_clear(&thread->scratch.regions);
}
