/* Applies the filters to a draft. */
#include "read/build.h"

enum { IN_FOCUS = 1, IN_REGION = 2, IN_STAGE = 4, INSIDE = IN_FOCUS | IN_REGION | IN_STAGE };

void selection_clear(selection *chosen) {
    g_free(chosen->fates);
    g_free(chosen->threads);
    g_free(chosen->detail_frames);
}

static bool no_match(const draft_profile *draft, const char *what, const char *pattern,
                     GError **error) {
    g_set_error(error, MODEL_ERROR, MODEL_ERROR_FILTER, "no %s in %s matches '%s'", what,
                draft->profile->path, pattern);
    return false;
}

static bool is_id_or_name(const char *pattern, uint32_t id, const char *name) {
    guint64 number;
    return g_ascii_string_to_unsigned(pattern, 10, 0, G_MAXUINT64, &number, NULL)
               ? number == id
               : vms__text_matches(pattern, name);
}

static bool select_threads(draft_profile *draft, const char *pattern, selection *chosen) {
    model *profile = draft->profile;
    uint32_t count;
    profile->threads = rows_steal(&draft->threads, &count);
    chosen->threads = g_new(uint32_t, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        g_ptr_array_add(draft->thread_names, (void *)profile->threads[i].name);
        bool kept =
            !pattern || is_id_or_name(pattern, profile->threads[i].id, profile->threads[i].name);
        chosen->threads[i] = kept ? profile->thread_count : MODEL_NONE;
        if (kept)
            profile->threads[profile->thread_count++] = profile->threads[i];
    }
    for (uint32_t i = 0; i < profile->thread_count; i++)
        if (profile->threads[i].parent != MODEL_NONE)
            profile->threads[i].parent = chosen->threads[profile->threads[i].parent];
    return !pattern || profile->thread_count;
}

/* Where a runtime fills its heap, the peak is mostly garbage, and the last census has none. */
static vms__census_reason most_telling_census(const model_process *process) {
    return model_runtime(process)->fills_its_heap ? VMS__CENSUS_EXIT : VMS__CENSUS_PEAK;
}

/* Chooses the census of each process that the live metrics come from: the last that matches
 * `pattern`, or else the one that most_telling_census names. */
static bool select_censuses(draft_profile *draft, const char *pattern) {
    model *profile = draft->profile;
    profile->censuses = rows_steal(&draft->censuses, &profile->census_count);
    model_census *last = NULL;
    for (uint32_t i = 0; i < profile->census_count; i++) {
        model_census *census = &profile->censuses[i];
        if (pattern && !is_id_or_name(pattern, i, model_census_reason_name(census->reason)))
            continue;
        if (last && last->process == census->process) {
            if (!pattern && last->reason == most_telling_census(&profile->processes[last->process]))
                continue;
            last->in_metrics = false;
        }
        census->in_metrics = true;
        profile->processes[census->process].measured |= 1U << METRIC_LIVE | 1U << METRIC_LIVE_BYTES;
        last = census;
    }
    return !pattern || last;
}

/* For each function, which of --focus and --region it matches. A pattern that was not given matches
 * every function. */
static uint8_t *match_functions(const draft_profile *draft, const model_filter *filter) {
    uint8_t *matches = g_new0(uint8_t, draft->functions.count);
    for (uint32_t i = 0; i < draft->functions.count; i++) {
        const draft_function *function = draft_function_at(draft, i);
        bool is_frame = i != MODEL_FN_THREAD && i != MODEL_FN_PROFILER;
        if (!filter->focus || (is_frame && vms__function_matches(filter->focus, function->name,
                                                                 function->file, function->line)))
            matches[i] |= IN_FOCUS;
        if (!filter->region || (function->kind == VMS_KIND_REGION &&
                                vms__text_matches(filter->region, function->name)))
            matches[i] |= IN_REGION;
    }
    return matches;
}

static void add_figures(draft_node *to, const draft_node *from, bool hidden) {
    for (int clock = 0; clock < CLOCKS; clock++) {
        to->raw[clock] += from->raw[clock];
        to->time[clock] += from->time[clock];
    }
    if (!hidden) {
        to->calls += from->calls;
        to->first_ns = MIN(to->first_ns, from->first_ns);
    }
}

static void follow_script(node_fate *fate, const node_fate *above, const draft_profile *draft,
                          uint32_t function, bool hidden) {
    fate->script = above ? above->script : MODEL_NONE;
    fate->script_hidden = above && above->script_hidden;
    if (draft_function_at(draft, function)->kind != VMS_KIND_SCRIPT)
        return;
    fate->script_hidden = hidden;
    if (!hidden)
        fate->script = function;
}

static void keep_whole_tree(const draft_profile *draft, node_fate *fates) {
    for (uint32_t n = 0; n < draft->tree.nodes.count; n++) {
        const draft_node *node = tree_at(&draft->tree, n);
        draft_prefetch_function(draft, n + ROWS_AHEAD);
        fates[n].node = n;
        fates[n].in_startup = node->in_startup;
        follow_script(&fates[n], node->parent == MODEL_NONE ? NULL : &fates[node->parent], draft,
                      node->function, false);
    }
}

/* Returns which patterns some node of a kept thread satisfied. */
static unsigned rebuild_tree(draft_profile *draft, const model_filter *filter, selection *chosen) {
    g_autofree uint8_t *matches = match_functions(draft, filter);
    g_autofree uint8_t *inside = g_new0(uint8_t, draft->tree.nodes.count + 1);
    draft_tree kept = tree_new(&draft->index->spent);
    unsigned satisfied = matches[MODEL_FN_THREAD];
    for (uint32_t n = 0; n < draft->tree.nodes.count; n++) {
        const draft_node *node = tree_at(&draft->tree, n);
        node_fate *fate = &chosen->fates[n];
        uint32_t thread = chosen->threads[node->thread];
        *fate =
            (node_fate){.node = MODEL_NONE, .script = MODEL_NONE, .in_startup = node->in_startup};
        if (thread == MODEL_NONE)
            continue;
        uint32_t *root = &draft->profile->threads[thread].root;
        const node_fate *above = node->parent == MODEL_NONE ? NULL : &chosen->fates[node->parent];
        if (!above)
            *root = tree_add_root(&kept, thread, node->first_ns);
        inside[n] = matches[node->function] | (above ? inside[node->parent] & ~IN_STAGE : 0);
        if (!filter->stage || node->in_startup == (filter->stage == STAGE_STARTUP))
            inside[n] |= IN_STAGE;
        satisfied |= inside[n];

        bool is_outermost = inside[n] == INSIDE && (!above || above->node == MODEL_NONE);
        fate->hidden = filter->hide_library && !is_outermost &&
                       draft_function_at(draft, node->function)->library;
        follow_script(fate, above, draft, node->function, fate->hidden);
        if (inside[n] != INSIDE)
            continue;
        uint32_t parent = is_outermost || !above ? *root : above->node;
        uint32_t known = kept.nodes.count;
        fate->node = fate->hidden || !above ? parent : tree_child(&kept, parent, node->function);
        draft_node *into = tree_at(&kept, fate->node);
        into->in_startup = node->in_startup && (into->in_startup || fate->node == known);
        into->has_idled |= node->has_idled;
        add_figures(into, node, fate->hidden);
    }
    tree_clear(&draft->tree);
    draft->tree = kept;
    return satisfied;
}

static void count_left_out(draft_profile *draft, const selection *chosen) {
    ROWS_EACH(const draft_left_out, row, &draft->left_out) {
        uint32_t node = chosen->fates[row->node].node;
        if (node == MODEL_NONE)
            continue;
        model_thread *thread = &draft->profile->threads[tree_at(&draft->tree, node)->thread];
        thread->left_out_ns += row->time[WALL];
        thread->left_out_cpu_ns += row->time[CPU];
    }
}

static bool check_time_filters(model *profile, GError **error) {
    for (uint32_t i = 0; i < profile->process_count; i++) {
        profile->has_states |= profile->processes[i].has_states;
        profile->has_lines |= profile->processes[i].has_lines;
    }
    const model_filter *filter = &profile->filter;
    profile->duration_ns = filter_clamp(filter, profile->whole_duration_ns) - filter->from_ns;
    if (filter->from_ns && !profile->duration_ns)
        g_set_error(error, MODEL_ERROR, MODEL_ERROR_FILTER, "%s ends at %.3f s, before --from",
                    profile->path, (double)profile->whole_duration_ns / 1e9);
    else if (filter->states && !profile->has_states)
        g_set_error(
            error, MODEL_ERROR, MODEL_ERROR_FILTER,
            "%s has no states for --state to choose from: its recorder did not measure them",
            profile->path);
    else
        return true;
    return false;
}

bool draft_select(draft_profile *draft, const model_filter *filter, selection *chosen,
                  GError **error) {
    chosen->narrowed = filter_chooses_paths(filter) || filter->thread;
    chosen->hide_library = filter->hide_library;
    chosen->fates = g_new0(node_fate, draft->tree.nodes.count + 1);
    draft->profile->filtered = chosen->narrowed || chosen->hide_library || filter->process ||
                               filter->states || filter_has_stretch(filter);
    if (filter->process && !draft->profile->process_count)
        return no_match(draft, "process", filter->process, error);
    if (!check_time_filters(draft->profile, error))
        return false;
    if (!select_threads(draft, filter->thread, chosen))
        return no_match(draft, "thread", filter->thread, error);
    if (!select_censuses(draft, filter->census))
        return no_match(draft, "census", filter->census, error);
    unsigned satisfied = INSIDE;
    if (chosen->narrowed || chosen->hide_library)
        satisfied = rebuild_tree(draft, filter, chosen);
    else
        keep_whole_tree(draft, chosen->fates);
    count_left_out(draft, chosen);
    if (filter->stage && !(satisfied & IN_STAGE))
        return no_match(draft, "stage", model_stage_name(filter->stage), error);
    if (!(satisfied & IN_FOCUS))
        return no_match(draft, "function", filter->focus, error);
    return (satisfied & IN_REGION) || no_match(draft, "region", filter->region, error);
}
