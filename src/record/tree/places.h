/* The lines of stacks. A node says which functions were running, and a place says at which line one
 * of them stood, with the place of its nearest caller that had a line. Place 0 is none. */
#ifndef VMSCOPE_RECORD_TREE_PLACES_H
#define VMSCOPE_RECORD_TREE_PLACES_H

#include <vmscope/map.h>
#include <vmscope/samples.h>

#include "record/tree/tree.h"

typedef struct vms__place {
    uint32_t parent;
    uint32_t node;
    uint32_t line;
    uint32_t first_child, next_sibling; /* Of the few children that are listed. 0 is none. */
} vms__place;

/* All zero is empty. Place n is at index n - 1. */
typedef struct vms__places {
    vms__place *all;
    size_t count;
    size_t capacity;
    vms_map ids; /* Of the places that no parent lists. */
} vms__places;

/* Where a stack ends. */
typedef struct vms__position {
    vms__node *node;
    uint32_t place;
} vms__position;

typedef struct vms__step {
    vms_location location;
    uint32_t place;
    vms__node *node;
    uint64_t calls; /* With calls: the node's count, which tells one of its calls from the next. */
} vms__step;

/* A stack with its nodes and places, outermost frame first. The next stack mostly begins alike. */
typedef struct vms__path {
    vms__position base;
    vms__step *steps;
    size_t depth;
    size_t capacity;
    struct vms__recent_place {
        const vms__node *node;
        uint32_t line, parent, place;
    } recent; /* With calls: the last place that was looked up. */
} vms__path;

/* How many steps `path` has already of what vms__path_follow would make it. The entry filter may
 * change its mind about a frame that it turned down, so such a step is never known. */
static inline size_t vms__path_known_steps(const vms__path *path, vms__position base, size_t kept,
                                           const vms_location *stack, size_t depth) {
    if (path->base.node != base.node || path->base.place != base.place)
        return 0;
    for (; depth && kept < path->depth; kept++) {
        const vms__step *step = &path->steps[kept];
        vms_location location = stack[--depth];
        if (step->location.fn != location.fn || step->location.line != location.line ||
            step->location.tier != location.tier || vms__is_outside(step->node))
            break;
    }
    return kept;
}

/* These need the thread's lock. */

/* Past a limit, gives `parent`. */
uint32_t vms__place_under(vms_thread *thread, uint32_t parent, const vms__node *node,
                          uint32_t line);

/* Makes `path` its own outermost `kept` frames and then `stack`, all on `base`. */
vms__position vms__path_follow(vms_thread *thread, vms__path *path, vms__position base, size_t kept,
                               const vms_location *stack, size_t depth);

/* With calls: the place of `node`, with the lines that `stack` has for it and its callers. */
uint32_t vms__place_of_call(vms_thread *thread, const vms__node *node, const vms_location *stack,
                            size_t depth);

/* Needs no lock. Gives each of `steps` the line that `stack` has for its node's function, or 0. The
 * two end alike, but either may have frames that the other lacks. */
void vms__steps_take_lines(vms__step *steps, size_t count, const vms_location *stack, size_t depth);

/* The innermost frame's tier, with the function and line of the innermost frame that has a line. */
vms_location vms__innermost_line(const vms_location *stack, size_t depth);

void vms__places_free(vms__places *places);

#endif
