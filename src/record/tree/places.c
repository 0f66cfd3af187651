#include "record/tree/places.h"

#include <stdlib.h>

#include "record/tree/frames.h"

/* How many frames in a row one of two stacks may lack. */
enum { LONGEST_MISMATCH = 8 };

/* Most places have few children, which were made just after them and so lie close by. A list of
 * those seldom misses the cache, as a search of the large map nearly always does. */
enum { MOST_LISTED_CHILDREN = 8 };

uint32_t vms__place_under(vms_thread *thread, uint32_t parent, const vms__node *node,
                          uint32_t line) {
    if (!line || vms__is_outside(node))
        return parent;
    vms_recording *recording = thread->recording;
    vms__places *places = &thread->places;
    uint32_t id = vms__node_id(node), listed = 0;
    bool has_parent = parent && parent <= places->count;
    uint32_t first = has_parent ? places->all[parent - 1].first_child : 0;
    for (uint32_t child = first; child; child = places->all[child - 1].next_sibling, listed++)
        if (places->all[child - 1].line == line && places->all[child - 1].node == id)
            return child;
    bool is_listed = has_parent && listed < MOST_LISTED_CHILDREN;
    uintptr_t frame = (uintptr_t)id << 32 | line;
    uint32_t place = is_listed ? 0 : (uint32_t)vms_map_get(&places->ids, frame, parent);
    if (place)
        return place;
    if (VMS__PEEK(recording->place_count) >= recording->options->max_nodes ||
        !VMS__RESERVE(places->all, places->capacity, places->count + 1) ||
        !(is_listed || vms_map_put(&places->ids, frame, parent, places->count + 1))) {
        vms__thread_lose(thread, VMS__LOSS_LINES, 1);
        return parent;
    }
    if (thread->id)
        VMS__ADD(recording->place_count, 1);
    places->all[places->count++] = (vms__place){parent, id, line, 0, is_listed ? first : 0};
    if (is_listed)
        places->all[parent - 1].first_child = (uint32_t)places->count;
    return (uint32_t)places->count;
}

static vms__position step_down(vms_thread *thread, vms__position from, vms_location to) {
    uint32_t key = VMS__KEY(to.fn ? to.fn : VMS_FN_UNKNOWN, to.tier);
    vms__node *node = vms__tree_find(from.node, key);
    if (!node)
        node = vms__node_under(thread, from.node, key, VMS__ENTRY_RESTORE, false);
    return (vms__position){node, vms__place_under(thread, from.place, node, to.line)};
}

vms__position vms__path_follow(vms_thread *thread, vms__path *path, vms__position base, size_t kept,
                               const vms_location *stack, size_t depth) {
    size_t total = kept + depth, known = vms__path_known_steps(path, base, kept, stack, depth);
    bool fits = VMS__RESERVE(path->steps, path->capacity, total);
    vms__position end = base;
    if (known)
        end = (vms__position){path->steps[known - 1].node, path->steps[known - 1].place};
    for (size_t i = known; i < total; i++) {
        vms_location location = i < kept ? path->steps[i].location : stack[total - 1 - i];
        end = step_down(thread, end, location);
        if (fits)
            path->steps[i] = (vms__step){location, end.place, end.node, 0};
    }
    path->base = base;
    path->depth = fits ? total : 0;
    return end;
}

/* Passes over as few frames as it takes for the two to have the same function next. */
static bool find_match(const vms__step *steps, size_t *count, const vms_location *stack,
                       size_t depth, size_t *at) {
    for (size_t skipped = 0; skipped <= LONGEST_MISMATCH; skipped++)
        for (size_t frames = 0; frames <= skipped; frames++) {
            size_t calls = skipped - frames;
            if (calls < *count && *at + frames < depth &&
                VMS__KEY_FN(steps[*count - 1 - calls].node->key) == stack[*at + frames].fn) {
                *count -= calls;
                *at += frames;
                return true;
            }
        }
    return false;
}

void vms__steps_take_lines(vms__step *steps, size_t count, const vms_location *stack,
                           size_t depth) {
    for (size_t i = 0; i < count; i++)
        steps[i].location.line = 0;
    for (size_t at = 0; count && at < depth; count--)
        if (find_match(steps, &count, stack, depth, &at))
            steps[count - 1].location.line = stack[at++].line;
}

uint32_t vms__place_of_call(vms_thread *thread, const vms__node *node, const vms_location *stack,
                            size_t depth) {
    vms__path *path = &thread->sampled_path;
    size_t count = depth ? vms__figures_of(node)->depth : 0;
    if (!VMS__RESERVE(path->steps, path->capacity, count)) {
        vms__thread_lose(thread, VMS__LOSS_LINES, count);
        return 0;
    }
    for (size_t i = count; i--; node = vms__figures_of(node)->parent)
        path->steps[i].node = (vms__node *)node;
    vms__steps_take_lines(path->steps, count, stack, depth);
    uint32_t place = 0;
    for (size_t i = 0; i < count; i++)
        place = vms__place_under(thread, place, path->steps[i].node, path->steps[i].location.line);
    return place;
}

vms_location vms__innermost_line(const vms_location *stack, size_t depth) {
    for (size_t i = 0; i < depth; i++)
        if (stack[i].line)
            return (vms_location){stack[i].fn, stack[0].tier, stack[i].line};
    return depth ? stack[0] : (vms_location){0, 0, 0};
}

void vms__places_free(vms__places *places) {
    free(places->all);
    vms_map_clear(&places->ids);
    *places = (vms__places){0};
}
