#include "export/stacks.h"

#include <string.h>

/* Below the depth at which a stack is cut, only so many functions are kept. Keeping all would make
 * the output as large as with no cut. */
enum { FUNCTIONS_UNDER_CUT = 32 };

typedef struct cut_function {
    uint32_t function;
    uint64_t values[METRIC_COUNT];
} cut_function;

typedef struct stack_walk {
    const model *profile;
    const model_metric_id *metrics;
    size_t metric_count;
    void (*each)(void *context, const export_stack *stack);
    void *context;
    uint32_t *frames;
    export_stack stack;
    /* By function: its index among those under the present cut, plus one. */
    uint32_t *place_under_cut;
    const export_locations *locations;
    uint32_t *chain; /* The model's frames that `frames` stand for, or MODEL_NONE. */
} stack_walk;

static void set_frame(stack_walk *walk, uint32_t index, uint32_t function) {
    walk->frames[index] = function;
    walk->chain[index] = MODEL_NONE;
    walk->stack.depth = index + 1;
    walk->stack.unchanged = MIN(walk->stack.unchanged, index);
}

/* Makes the stack that of a frame of the model. Only the part that differs is filled in. */
static void go_to(stack_walk *walk, uint32_t frame) {
    const model *profile = walk->profile;
    uint32_t depth = MAX(profile->nodes[profile->frames[frame].node].depth, 1), same = depth;
    for (; same && (same > walk->stack.depth || walk->chain[same - 1] != frame); same--) {
        walk->chain[same - 1] = frame;
        walk->frames[same - 1] =
            walk->locations ? walk->locations->of_frame[frame] : profile->nodes[frame].function;
        frame = profile->frames[frame].parent;
    }
    walk->stack.depth = depth;
    walk->stack.unchanged = MIN(walk->stack.unchanged, same);
}

static void add_values(const stack_walk *walk, uint64_t *values, uint32_t node) {
    for (size_t i = 0; i < walk->metric_count; i++)
        values[i] += walk->profile->metrics[walk->metrics[i]].node_self[node];
}

/* Hands over the stack if it has a value, and clears the values. */
static bool emit(stack_walk *walk) {
    uint64_t any = 0;
    for (size_t i = 0; i < walk->metric_count; i++)
        any |= walk->stack.values[i];
    if (any) {
        walk->each(walk->context, &walk->stack);
        walk->stack.unchanged = walk->stack.depth;
        memset(walk->stack.values, 0, sizeof walk->stack.values);
    }
    return any;
}

/* `next_frames` links the frames of each node, from the one that has the node's own number. */
static void emit_node(stack_walk *walk, uint32_t node, const uint32_t *next_frames) {
    for (uint32_t frame = node; frame != MODEL_NONE;
         frame = next_frames ? next_frames[frame] : MODEL_NONE) {
        uint64_t any = 0;
        for (size_t i = 0; i < walk->metric_count; i++) {
            const model_metric *metric = &walk->profile->metrics[walk->metrics[i]];
            any |= walk->stack.values[i] =
                (next_frames ? metric->frame_self : metric->node_self)[frame];
        }
        if (any)
            go_to(walk, frame);
        emit(walk);
    }
}

static uint32_t *link_frames(const model *profile) {
    uint32_t *next = g_new(uint32_t, profile->frame_count + 1);
    for (uint32_t frame = 0; frame < profile->frame_count; frame++) {
        uint32_t node = profile->frames[frame].node;
        next[frame] = frame == node ? MODEL_NONE : next[node];
        next[node] = frame == node ? MODEL_NONE : frame;
    }
    return next;
}

static int heaviest_first(const void *left, const void *right) {
    const uint64_t *a = ((const cut_function *)left)->values;
    const uint64_t *b = ((const cut_function *)right)->values;
    for (size_t i = 0; i < METRIC_COUNT; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? 1 : -1;
    return 0;
}

/* Replaces the children of the innermost frame that have descendants beyond the limit. */
static bool emit_cut(stack_walk *walk, uint32_t top, const bool *too_deep) {
    const model_node *nodes = walk->profile->nodes;
    g_autoptr(GArray) functions = g_array_new(FALSE, TRUE, sizeof(cut_function));
    for (uint32_t child = nodes[top].first_child; child != MODEL_NONE;
         child = nodes[child].next_sibling)
        for (uint32_t node = child; too_deep[child] && node < nodes[child].end; node++) {
            uint32_t *place = &walk->place_under_cut[nodes[node].function];
            if (!*place)
                *place = g_array_set_size(functions, functions->len + 1)->len;
            cut_function *entry = &g_array_index(functions, cut_function, *place - 1);
            entry->function = nodes[node].function;
            add_values(walk, entry->values, node);
        }
    g_array_sort(functions, heaviest_first);

    uint32_t mark = nodes[top].depth;
    bool emitted = false;
    go_to(walk, top);
    set_frame(walk, mark, walk->profile->function_count);
    for (guint i = 0; i < functions->len; i++) {
        const cut_function *entry = &g_array_index(functions, cut_function, i);
        walk->place_under_cut[entry->function] = 0;
        for (size_t metric = 0; metric < walk->metric_count; metric++)
            walk->stack.values[metric] += entry->values[metric];
        if (i < FUNCTIONS_UNDER_CUT) {
            set_frame(walk, mark + 1, entry->function);
            emitted |= emit(walk);
        }
    }
    set_frame(walk, mark, walk->profile->function_count);
    return emit(walk) || emitted;
}

/* Marks each node that has a descendant beyond `limit`, and gives the greatest depth. */
static bool *find_too_deep(const model *profile, uint32_t limit, uint32_t *deepest) {
    bool *too_deep = g_new0(bool, profile->node_count);
    for (uint32_t node = profile->node_count; node-- > 0;) {
        *deepest = MAX(*deepest, profile->nodes[node].depth);
        if (profile->nodes[node].depth && (too_deep[node] || profile->nodes[node].depth > limit))
            too_deep[profile->nodes[node].parent] = true;
    }
    return too_deep;
}

void export_each_stack(const export_job *job, const export_locations *locations,
                       const model_metric_id *metrics, size_t metric_count,
                       void (*each)(void *context, const export_stack *stack), void *context) {
    const model *profile = job->profile;
    uint32_t deepest = 1;
    g_autofree bool *too_deep = find_too_deep(profile, job->max_depth, &deepest);
    g_autofree uint32_t *frames = g_new(uint32_t, deepest);
    g_autofree uint32_t *places = g_new0(uint32_t, profile->function_count);
    g_autofree uint32_t *chain = g_new0(uint32_t, deepest);
    g_autofree uint32_t *next_frames = locations ? link_frames(profile) : NULL;
    stack_walk walk = {profile, metrics,   metric_count, each, context, frames, {.frames = frames},
                       places,  locations, chain};
    bool cut = false;
    for (uint32_t node = 0; node < profile->node_count; node++) {
        const model_node *at = &profile->nodes[node];
        if (too_deep[node] && at->depth == job->max_depth - 1) {
            node = at->end - 1;
        } else if (!export_skips(profile, node)) {
            walk.stack.thread = at->thread;
            emit_node(&walk, node, next_frames);
            if (too_deep[node] && at->depth == job->max_depth - 2)
                cut |= emit_cut(&walk, node, too_deep);
        }
        if (node % 1024 == 0)
            job->progress((double)node / profile->node_count);
    }
    if (cut)
        export_notice(job,
                      "stacks of up to %u frames were cut at %u and marked (truncated), with their "
                      "weight kept; --max-depth moves the cut",
                      deepest, job->max_depth);
}
