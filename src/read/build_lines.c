/* Adds up the frames by function and line. */
#include "read/build.h"

enum { AWAIT = CLOCKS, TIMES };

typedef struct frame_sums {
    uint64_t total[TIMES];
    bool has_figures; /* This frame or a callee has some. Only such frames are linked. */
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t line;       /* The index of its row among the lines. */
    uint32_t outer_line; /* The row of the nearest caller that is the same function. */
} frame_sums;

static const model_metric_id metric_of[TIMES] = {METRIC_WALL, METRIC_CPU, METRIC_AWAIT};

static model_line_time *time_of(model_line *line, int time) {
    return time == WALL ? &line->wall : time == CPU ? &line->cpu : &line->await;
}

/* A figure that one process could not measure stays unknown. */
static void add_known(uint64_t *sum, uint64_t value) {
    if (*sum != MODEL_UNKNOWN)
        *sum += value;
}

static uint32_t function_at(const model *profile, uint32_t frame) {
    return profile->nodes[profile->frames[frame].node].function;
}

/* A root is nobody's child or sibling, and frame 0 is a root, so 0 stands for none. */
static frame_sums *sum_frames(const model *profile) {
    frame_sums *sums = g_new0(frame_sums, profile->frame_count + 1);
    for (uint32_t f = profile->frame_count; f-- > 0;) {
        frame_sums *own = &sums[f];
        for (int time = 0; time < TIMES; time++)
            own->total[time] += profile->metrics[metric_of[time]].frame_self[f];
        own->has_figures |= own->total[WALL] || own->total[CPU] || own->total[AWAIT] ||
                            profile->metrics[METRIC_SAMPLES].frame_self[f];
        if (!own->has_figures || profile->frames[f].parent == MODEL_NONE)
            continue;
        frame_sums *parent = &sums[profile->frames[f].parent];
        for (int time = 0; time < TIMES; time++)
            parent->total[time] += own->total[time];
        parent->has_figures = true;
        own->next_sibling = parent->first_child;
        parent->first_child = f;
    }
    return sums;
}

/* `innermost` has, for each function on the stack, the row of its last activation plus one. */
static void enter_frame(draft_profile *draft, frame_sums *sums, uint32_t f, uint32_t *innermost) {
    const model *profile = draft->profile;
    model_line *line = rows_add(&draft->lines, &(model_line){.function = function_at(profile, f),
                                                             .line = profile->frames[f].line});
    frame_sums *own = &sums[f];
    own->line = rows_index(&draft->lines, line);
    own->outer_line = innermost[line->function];
    innermost[line->function] = own->line + 1;

    uint32_t script = profile->frames[f].script;
    bool is_native = script != MODEL_NONE && script != f;
    model_line *caller = is_native ? rows_at(&draft->lines, sums[script].line) : line;
    caller->samples += profile->metrics[METRIC_SAMPLES].frame_self[f];
    for (int time = 0; time < TIMES; time++) {
        uint64_t self = profile->metrics[metric_of[time]].frame_self[f];
        add_known(&time_of(caller, time)->self_ns, self);
        add_known(&time_of(caller, time)->native_ns, is_native ? self : 0);
        add_known(&time_of(line, time)->total_ns, own->total[time]);
        if (own->outer_line)
            add_known(&time_of(rows_at(&draft->lines, own->outer_line - 1), time)->total_ns,
                      -own->total[time]);
    }
}

static void walk_thread(draft_profile *draft, frame_sums *sums, uint32_t root,
                        uint32_t *innermost) {
    const model *profile = draft->profile;
    for (uint32_t f = root;;) {
        enter_frame(draft, sums, f, innermost);
        uint32_t next = sums[f].first_child;
        for (; !next; f = profile->frames[f].parent) {
            innermost[function_at(profile, f)] = sums[f].outer_line;
            if (f == root)
                return;
            next = sums[f].next_sibling;
        }
        f = next;
    }
}

/* A native function or phase with no lines keeps a row only for time under no script frame. */
static bool is_worth_a_row(const model *profile, const model_line *line) {
    if (line->function == MODEL_FN_PROFILER)
        return false;
    if (line->wall.self_ns || line->cpu.self_ns || line->await.self_ns || line->samples)
        return true;
    return (profile->functions[line->function].kind == VMS_KIND_SCRIPT || line->line) &&
           (line->wall.total_ns || line->cpu.total_ns || line->await.total_ns);
}

void build_lines(draft_profile *draft) {
    model *profile = draft->profile;
    if (profile->has_lines) {
        g_autofree frame_sums *sums = sum_frames(profile);
        g_autofree uint32_t *innermost = g_new0(uint32_t, profile->function_count);
        for (uint32_t i = 0; i < profile->thread_count; i++)
            if (profile->processes[profile->threads[i].process].has_lines)
                walk_thread(draft, sums, profile->threads[i].root, innermost);
    }
    uint32_t count;
    profile->lines = rows_steal(&draft->lines, &count);
    for (uint32_t i = 0; i < count; i++)
        if (is_worth_a_row(profile, &profile->lines[i]))
            profile->lines[profile->line_count++] = profile->lines[i];
}
