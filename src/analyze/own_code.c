#include "analyze/own_code.h"

#include <string.h>

#include "analyze/startup.h"
#include "read/rows.h"

static const double NEARLY_ALL = 0.95;

/* The cost of one line of a function that lies in one callee. */
typedef struct call_cost {
    uint32_t function;
    uint32_t line;
    uint32_t callee;
    uint64_t cost;
} call_cost;

typedef struct line_cost {
    uint32_t function;
    uint32_t line;
    uint64_t cost;
    const call_cost *top;
} line_cost;

typedef struct frame_state {
    uint64_t total;
    uint32_t first_child; /* Only frames with a total are linked, and 0 is none. */
    uint32_t next_sibling;
    uint32_t owner;     /* For a frame of the user's: the function that it counts for. */
    uint32_t outer;     /* The owner's nearest activation further out, plus one. */
    uint32_t open_call; /* The row for the callee that the walk is in. */
    /* A library's script code lies between this frame and the user's nearest caller. */
    bool under_library;
} frame_state;

typedef struct function_state {
    uint32_t innermost; /* Its last activation on the walk's stack, plus one. */
    bool is_wanted;
    bool is_entry_point;
    uint64_t in_own_code; /* The part of its total that is in the user's other functions. */
    own_cost cost;
} function_state;

typedef struct own_walk {
    const model *profile;
    const model_metric *metric;
    frame_state *frames;
    function_state *functions;
    row_set calls;
} own_walk;

static uint32_t function_at(const model *profile, uint32_t frame) {
    return profile->nodes[profile->frames[frame].node].function;
}

/* Ruby has "block in A#f", Python "f.<locals>.<listcomp>" and Java "A.lambda$f$0". A block at the
 * top level, such as a route or a test, is a function in its own right. */
static bool is_written_inside(const model_function *inner, const model_function *outer) {
    const char *name = inner->name;
    if (inner->file != outer->file || inner->line < outer->line)
        return false;
    if (g_str_has_prefix(name, "block ")) {
        const char *holder = strstr(name, " in "), *outer_holder = strstr(outer->name, " in ");
        bool is_nested = g_str_has_prefix(outer->name, "block ") && outer_holder;
        return holder && g_str_equal(holder + 4, is_nested ? outer_holder + 4 : outer->name) &&
               !model_is_top_level(outer);
    }
    const char *lambda = strstr(name, ".lambda$"), *method = strrchr(outer->name, '.');
    if (lambda && method) {
        const char *holder = lambda + strlen(".lambda$");
        return g_str_has_prefix(holder, method + 1) && holder[strlen(method + 1)] == '$';
    }
    return g_str_has_suffix(name, ">") && g_str_has_prefix(name, outer->name) &&
           g_str_has_prefix(name + strlen(outer->name), ".<locals>.<");
}

uint32_t own_code_owner(const model *profile, uint32_t function, uint32_t caller) {
    return caller != MODEL_NONE &&
                   is_written_inside(&profile->functions[function], &profile->functions[caller])
               ? caller
               : function;
}

static void link_frames(own_walk *walk) {
    for (uint32_t f = walk->profile->frame_count; f-- > 0;) {
        frame_state *own = &walk->frames[f];
        own->total += walk->metric->frame_self[f];
        if (!own->total || walk->profile->frames[f].parent == MODEL_NONE)
            continue;
        frame_state *parent = &walk->frames[walk->profile->frames[f].parent];
        parent->total += own->total;
        own->next_sibling = parent->first_child;
        parent->first_child = f;
    }
}

static uint32_t charge(own_walk *walk, uint32_t frame, uint32_t callee, uint64_t cost) {
    if (!walk->functions[walk->frames[frame].owner].is_wanted)
        return MODEL_NONE;
    call_cost key = {walk->frames[frame].owner, walk->profile->frames[frame].line, callee, 0};
    call_cost *row = rows_add(&walk->calls, &key);
    row->cost += cost;
    return rows_index(&walk->calls, row);
}

/* As in the model's lines, a cost counts once, at the innermost activation. */
static void enter_own_frame(own_walk *walk, uint32_t f, const frame_state *parent) {
    frame_state *frame = &walk->frames[f];
    uint32_t function = function_at(walk->profile, f);
    uint32_t above = model_own_frame(walk->profile, walk->profile->frames[f].parent);
    uint32_t caller = above == MODEL_NONE ? MODEL_NONE : walk->frames[above].owner;
    frame->owner = own_code_owner(walk->profile, function, caller);

    function_state *owner = &walk->functions[frame->owner];
    owner->is_entry_point |= frame->owner == function && parent->under_library;
    frame->outer = owner->innermost;
    owner->innermost = f + 1;
    if (frame->outer && owner->is_wanted)
        ((call_cost *)rows_at(&walk->calls, walk->frames[frame->outer - 1].open_call))->cost -=
            frame->total;
    else if (!frame->outer && caller != MODEL_NONE)
        walk->functions[caller].in_own_code += frame->total;
    if (walk->metric->frame_self[f])
        charge(walk, f, MODEL_NONE, walk->metric->frame_self[f]);
}

static void enter_frame(own_walk *walk, uint32_t f) {
    uint32_t above = walk->profile->frames[f].parent, id = function_at(walk->profile, f);
    frame_state *frame = &walk->frames[f], *parent = &walk->frames[above];
    const model_function *function = &walk->profile->functions[id];
    if (model_own_frame(walk->profile, above) == above)
        parent->open_call = charge(walk, above, id, frame->total);
    if (model_is_own(function))
        enter_own_frame(walk, f, parent);
    else
        frame->under_library = parent->under_library || function->kind == VMS_KIND_SCRIPT ||
                               function->kind == VMS_KIND_REGION;
}

static void walk_thread(own_walk *walk, uint32_t root) {
    for (uint32_t f = root;;) {
        uint32_t next = walk->frames[f].first_child;
        for (; !next; f = walk->profile->frames[f].parent) {
            const frame_state *left = &walk->frames[f];
            if (f == root)
                return;
            if (model_own_frame(walk->profile, f) == f)
                walk->functions[left->owner].innermost = left->outer;
            next = left->next_sibling;
        }
        enter_frame(walk, f = next);
    }
}

static void find_hottest_lines(own_walk *walk) {
    g_auto(row_set) lines = KEYED_ROWS(line_cost, line, NULL);
    ROWS_EACH(const call_cost, call, &walk->calls) {
        line_cost *line = rows_add(&lines, &(line_cost){call->function, call->line, 0, call});
        line->cost += call->cost;
        if (call->cost > line->top->cost)
            line->top = call;
    }
    ROWS_EACH(const line_cost, line, &lines) {
        own_cost *cost = &walk->functions[line->function].cost;
        cost->total += line->cost;
        bool is_better =
            !cost->line_total ||
            (!line->line == !cost->line ? line->cost > cost->line_total : line->line != 0);
        if (!line->cost || !is_better)
            continue;
        cost->line = line->line;
        cost->line_total = line->cost;
        cost->callee = line->top->callee;
        cost->callee_total = line->top->cost;
    }
}

static bool is_relay(const model *profile, const function_state *state) {
    const own_cost *cost = &state->cost;
    const model_function *function = &profile->functions[cost->function];
    if (cost->callee == MODEL_NONE)
        return false;
    const model_function *callee = &profile->functions[cost->callee];
    bool is_launcher =
        model_is_top_level(function) && function->path && strstr(function->path, "/bin/");
    if (is_launcher && startup_loads_code(callee))
        return true;
    if ((double)cost->callee_total < NEARLY_ALL * (double)cost->total)
        return false;
    if (!model_is_top_level(function))
        return !state->is_entry_point && model_is_own(callee);
    return (double)state->in_own_code > (1 - NEARLY_ALL) * (double)cost->total ||
           (is_launcher && callee->kind == VMS_KIND_SCRIPT);
}

static int costlier_first(const void *left, const void *right) {
    return order_of(((const own_cost *)right)->total, ((const own_cost *)left)->total);
}

GArray *own_code_costs(const model *profile, const model_metric *metric, double least_share) {
    g_autofree frame_state *frames = g_new0(frame_state, profile->frame_count + 1);
    g_autofree function_state *functions = g_new0(function_state, profile->function_count);
    own_walk walk = {profile, metric, frames, functions, KEYED_ROWS(call_cost, callee, NULL)};
    for (uint32_t id = 0; id < profile->function_count; id++)
        functions[id].is_wanted = model_share(metric, metric->function_total[id]) >= least_share;
    link_frames(&walk);
    for (uint32_t i = 0; i < profile->thread_count; i++)
        walk_thread(&walk, profile->threads[i].root);
    find_hottest_lines(&walk);
    rows_clear(&walk.calls);

    GArray *costs = g_array_new(FALSE, FALSE, sizeof(own_cost));
    for (uint32_t id = 0; id < profile->function_count; id++) {
        if (!functions[id].cost.total ||
            model_share(metric, functions[id].cost.total) < least_share)
            continue;
        functions[id].cost.function = id;
        functions[id].cost.is_relay = is_relay(profile, &functions[id]);
        g_array_append_val(costs, functions[id].cost);
    }
    g_array_sort(costs, costlier_first);
    return costs;
}

uint64_t *own_code_direct(const model *profile, const model_metric *metric) {
    uint64_t *values = g_new0(uint64_t, profile->function_count);
    g_autofree uint32_t *owners = g_new(uint32_t, profile->node_count + 1);
    for (uint32_t n = 0; n < profile->node_count; n++) {
        const model_node *node = &profile->nodes[n];
        bool is_owner =
            node->parent == MODEL_NONE || model_is_own(&profile->functions[node->function]);
        owners[n] = is_owner ? node->function : owners[node->parent];
        values[owners[n]] += metric->node_self[n];
    }
    return values;
}
