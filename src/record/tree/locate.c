/* Where a thread's next event happens. With calls, the located path has a step for each of the
 * thread's frames, floors included. */
#include "record/tree/frames.h"

static bool locates(vms_thread *thread) {
    return thread && !(vms__thread_mode(thread) & (VMS__MODE_STOPPED | VMS__MODE_PAUSED));
}

static bool has_calls(const vms_thread *thread) {
    return thread->recording->features & VMS_RECORD_CALLS;
}

/* The innermost frame that has been running since the last location. Its callers have not moved. */
static size_t innermost_lasting_frame(const vms_thread *thread) {
    const vms__path *path = &thread->located_path;
    size_t at = vms__min((size_t)(thread->head.top - thread->frames), path->depth - !!path->depth);
    for (; at; at--) {
        const vms__frame *frame = &thread->frames[at];
        /* Floors and outside nodes cannot be compared: a floor has its resumer's node, and an
         * outside node has no count of calls. */
        if (frame->token != VMS__TOKEN_FLOOR && path->steps[at].node == frame->node &&
            path->steps[at].calls == VMS__PEEK(frame->node->calls) && !vms__is_outside(frame->node))
            break;
    }
    /* A region's frame goes on while the function that opened it moves from line to line. */
    while (at && vms__is_span(thread->frames[at].token))
        at--;
    return at;
}

size_t vms_locate_depth(vms_thread *thread) {
    if (!locates(thread))
        return 0;
    if (!has_calls(thread))
        return SIZE_MAX;
    if (vms__is_outside(thread->head.top->node))
        return 0;
    size_t count = 0;
    for (const vms__frame *frame = thread->frames + innermost_lasting_frame(thread);
         frame <= thread->head.top; frame++)
        count += frame->token < VMS__TOKEN_PHASE;
    return count;
}

/* Takes the thread's lock if it must look the place up. A line makes many events in a row. */
static uint32_t place_of_step(vms_thread *thread, const vms__step *step, bool *is_locked) {
    struct vms__recent_place *recent = &thread->located_path.recent;
    uint32_t parent = step[-1].place, line = step->location.line;
    if (!line)
        return parent;
    if (recent->node == step->node && recent->line == line && recent->parent == parent)
        return recent->place;
    if (!*is_locked)
        pthread_mutex_lock(&thread->lock);
    *is_locked = true;
    uint32_t place = vms__place_under(thread, parent, step->node, line);
    /* A place that there was no room for is not remembered, so that its loss is counted each
     * time. */
    if (place != parent)
        *recent = (struct vms__recent_place){step->node, line, parent, place};
    return place;
}

static void locate_calls(vms_thread *thread, const vms_location *stack, size_t depth) {
    vms__path *path = &thread->located_path;
    size_t total = (size_t)(thread->head.top - thread->frames) + 1;
    if (vms__is_outside(thread->head.top->node))
        return;
    if (!VMS__RESERVE(path->steps, path->capacity, total)) {
        vms__thread_lose(thread, VMS__LOSS_LINES, depth);
        return;
    }
    size_t first = vms__max(innermost_lasting_frame(thread), 1);
    for (size_t i = first; i < total; i++) {
        const vms__frame *frame = &thread->frames[i];
        path->steps[i].node = frame->token == VMS__TOKEN_FLOOR ? thread->tree.root : frame->node;
        path->steps[i].calls = VMS__PEEK(frame->node->calls);
    }
    vms__steps_take_lines(path->steps + first, total - first, stack, depth);
    bool is_locked = false;
    for (vms__step *step = path->steps + first; step < path->steps + total; step++)
        step->place = place_of_step(thread, step, &is_locked);
    if (is_locked)
        pthread_mutex_unlock(&thread->lock);
    path->depth = total;
    thread->located_place = path->steps[total - 1].place;
}

/* A stack that is the start of the last one needs nothing of the tree, and so not its lock. */
static vms__position follow_stack(vms_thread *thread, size_t kept, const vms_location *stack,
                                  size_t depth) {
    vms__path *path = &thread->located_path;
    vms__position base = {thread->sample_base, 0};
    size_t total = kept + depth;
    if (total && vms__path_known_steps(path, base, kept, stack, depth) == total) {
        path->depth = total;
        return (vms__position){path->steps[total - 1].node, path->steps[total - 1].place};
    }
    pthread_mutex_lock(&thread->lock);
    vms__position end = vms__path_follow(thread, path, base, kept, stack, depth);
    pthread_mutex_unlock(&thread->lock);
    return end;
}

static void locate_stack(vms_thread *thread, size_t kept, const vms_location *stack, size_t depth) {
    const vms__path *path = &thread->located_path;
    vms__position end = follow_stack(thread, kept, stack, depth);
    vms_location innermost = vms__innermost_line(stack, depth);
    for (size_t i = vms__min(kept, path->depth); !innermost.line && i--;)
        if (path->steps[i].location.line || !innermost.fn)
            innermost = path->steps[i].location;
    thread->located = end.node;
    thread->located_place = end.place;
    thread->located_fn = innermost.fn;
}

bool vms_locate_above(vms_thread *thread, size_t kept, const vms_location *stack, size_t depth) {
    if (!locates(thread)) {
        /* From now on the VM takes this stack to be the last one located. */
        if (thread)
            thread->located_path.depth = 0;
        return true;
    }
    vms__replant_if_overgrown(thread);
    if (VMS_UNLIKELY(thread->is_located_natively))
        vms__forget_location(thread);
    if (has_calls(thread))
        locate_calls(thread, stack, depth);
    else if (kept <= thread->located_path.depth)
        locate_stack(thread, kept, stack, depth);
    else
        return false;
    return true;
}

void vms_locate(vms_thread *thread, const vms_location *stack, size_t depth) {
    vms_locate_above(thread, 0, stack, depth);
}
