#include "record/sampling/annex.h"

#include "record/tree/frames.h"

/* Calls, and blocks from malloc, keep the nodes of their samples. A filter has nodes of its own. */
bool vms__uses_annexes(const vms_recording *recording) {
    return recording->options->rotate_ns && !recording->filter.options &&
           !(recording->features & (VMS_RECORD_CALLS | VMS_RECORD_ALLOC));
}

static vms_thread *new_annex(const vms_thread *thread) {
    vms_thread *annex = vms__thread_new(thread->recording, NULL, NULL);
    if (annex) {
        annex->id = thread->id;
        annex->is_annex = true;
    }
    return annex;
}

/* The same path in `annex`. `place` is one of `places`, which belong with `node`, or is 0. */
static vms__position copy_path(vms_thread *annex, const vms__node *node, const vms__places *places,
                               uint32_t place) {
    vms__path *path = &annex->located_path;
    vms__position end = {annex->tree.root, 0};
    size_t depth = vms__figures_of(node)->depth;
    if (!VMS__RESERVE(path->steps, path->capacity, depth)) {
        vms__thread_lose(annex, VMS__LOSS_NODE_MEMORY, 1);
        return (vms__position){annex->tree.truncated, 0};
    }
    for (size_t i = depth; i--; node = vms__figures_of(node)->parent) {
        const vms__place *here = place ? &places->all[place - 1] : NULL;
        bool has_line = here && here->node == vms__node_id(node);
        path->steps[i].location = (vms_location){VMS__KEY_FN(node->key), VMS__KEY_TIER(node->key),
                                                 has_line ? here->line : 0};
        place = has_line ? here->parent : place;
    }
    for (size_t i = 0; i < depth; i++) {
        vms_location frame = path->steps[i].location;
        end.node = vms__node_under(annex, end.node, VMS__KEY(frame.fn, frame.tier),
                                   VMS__ENTRY_RESTORE, false);
        end.place = vms__place_under(annex, end.place, end.node, frame.line);
    }
    return end;
}

bool vms__annex_follow(vms_thread *thread, const vms__node *base, const vms_location *stack,
                       size_t depth, vms__spot *spot) {
    if (!thread->annex && vms__uses_annexes(thread->recording))
        thread->annex = new_annex(thread);
    vms_thread *annex = thread->annex;
    if (!annex)
        return false;
    pthread_mutex_lock(&annex->lock);
    vms__position end = vms__path_follow(annex, &annex->sampled_path,
                                         copy_path(annex, base, NULL, 0), 0, stack, depth);
    pthread_mutex_unlock(&annex->lock);
    *spot = (vms__spot){
        .node = end.node, .place = end.place, .tier = depth ? stack->tier : 0, .is_in_annex = true};
    return true;
}

static void move_spot(vms__spot *spot, const vms_thread *from, vms_thread *to) {
    if (!spot->is_in_annex)
        return;
    vms__position moved = copy_path(to, spot->node, &from->places, spot->place);
    spot->node = moved.node;
    spot->place = moved.place;
}

static void return_allowance(const vms_thread *annex) {
    VMS__ADD(annex->recording->node_count, VMS__BUILTIN_NODES - (uint64_t)annex->tree.count);
    VMS__ADD(annex->recording->place_count, -(uint64_t)annex->places.count);
}

void vms__annex_renew(vms_thread *thread) {
    pthread_mutex_lock(&thread->lock);
    vms_thread *old = thread->annex, *fresh = old ? new_annex(thread) : NULL;
    if (fresh) {
        return_allowance(old);
        for (size_t i = 0; i < thread->stretches.count; i++)
            move_spot(&thread->stretches.all[i].spot, old, fresh);
        move_spot(&thread->sampler.last_running, old, fresh);
        move_spot(&thread->sampler.last_deep, old, fresh);
        move_spot(&thread->sampler.last_wait, old, fresh);
        thread->annex = fresh;
        vms__thread_free(old);
    }
    pthread_mutex_unlock(&thread->lock);
}

void vms__annex_drop(vms_thread *annex) {
    if (!annex)
        return;
    return_allowance(annex);
    vms__thread_free(annex);
}
