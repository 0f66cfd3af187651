#include "read/build.h"
#include "read/missed.h"
#include "read/process.h"

typedef struct load_progress {
    const model_options *options;
    double bytes_read;
    double bytes;
} load_progress;

/* Reading the streams takes about this much of the time, and building the model the rest. */
static const double READING_SHARE = 0.7;

static void report_progress(const load_progress *progress, double fraction) {
    if (progress->options->progress)
        progress->options->progress(progress->options->context, fraction);
}

static void count_chunk(void *context, const vms__chunk *chunk) {
    load_progress *progress = context;
    progress->bytes_read += VMS__CHUNK_HEADER_SIZE + chunk->header.length;
    report_progress(progress, READING_SHARE * progress->bytes_read / progress->bytes);
}

static void G_GNUC_PRINTF(3, 4)
    warn(draft_profile *draft, row_set *warnings, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *sentence = g_strdup_vprintf(format, values);
    va_end(values);
    rows_put(warnings, &(const char *){draft_intern(draft, sentence)});
}

static unsigned count_unfinished(const model *profile) {
    unsigned count = 0;
    for (uint32_t i = 0; i < profile->process_count; i++)
        count += model_ending_of(&profile->processes[i]) == ENDING_UNKNOWN;
    return count;
}

static void describe_damage(draft_profile *draft, const model_calendar *calendar) {
    model *profile = draft->profile;
    const vms__scanner *scan = &draft->index->scan;
    unsigned long long missing = draft->index->missing_chunks;
    unsigned long long places = scan->damaged_places - scan->ends_damaged;
    unsigned unfinished = count_unfinished(profile);
    row_set warnings = ROWS(const char *, NULL);
    for (guint i = 0; calendar && i < calendar->warnings->len; i++)
        warn(draft, &warnings, "%s", (const char *)calendar->warnings->pdata[i]);
    if (scan->ends_damaged)
        warn(draft, &warnings, "The file is cut short. What was whole has been read.");
    if (places)
        warn(draft, &warnings, "The file is damaged in %llu %s. The rest has been read.", places,
             places == 1 ? "place" : "places");
    if (missing)
        warn(draft, &warnings, "%llu %s missing from the file, so some figures are too low.",
             missing, missing == 1 ? "chunk is" : "chunks are");
    if (unfinished && !scan->ends_damaged)
        warn(draft, &warnings,
             "%u %s not end cleanly: still running, killed, replaced through exec by a program "
             "that does not record, or the file is cut short.",
             unfinished, unfinished == 1 ? "process did" : "processes did");
    if (!profile->process_count && !scan->ends_damaged)
        warn(draft, &warnings, "The file holds no recorded process.");
    profile->warnings = rows_steal(&warnings, &profile->warning_count);
    draft_add_loss(draft, LOSS_DAMAGED_BYTES,
                   scan->damaged_bytes + (calendar ? calendar->damaged_bytes : 0));
    draft_add_loss(draft, LOSS_MISSING_CHUNKS, missing);
}

static bool fill_model(model *profile, stream_index *index, load_progress *progress,
                       GError **error) {
    const model_filter *filter = &progress->options->filter;
    g_auto(draft_profile) draft = {0};
    draft_init(&draft, profile, index);
    draft.is_idle = progress->options->is_idle;
    draft.loads_code = progress->options->loads_code;
    draft.keeps_increments = progress->options->keeps_increments;
    g_autoptr(GArray) legs = list_processes(&draft, filter->process);
    for (uint32_t id = 0, kept = 0; id < legs->len && limits_fit(index); id++)
        if (kept < profile->process_count && profile->processes[kept].id == id)
            read_process(&draft, kept++, &g_array_index(legs, process_legs, id), count_chunk,
                         progress);
        else
            skip_process(&draft, id, &g_array_index(legs, process_legs, id));
    read_missed(&draft);
    if (!limits_check_memory(index, profile->path, error))
        return false;
    describe_damage(&draft, progress->options->calendar);
    add_outside_cpu(&draft);

    g_auto(selection) chosen = {0};
    uint32_t fate_count = draft.tree.nodes.count;
    if (!draft_select(&draft, filter, &chosen, error))
        return false;
    build_tree(&draft, &chosen, fate_count);
    build_frames(&draft, &chosen);
    if (!limits_check_memory(index, profile->path, error))
        return false;
    build_records(&draft, &chosen);
    build_lines(&draft);
    build_states(&draft, &chosen);
    report_progress(progress, (1 + READING_SHARE) / 2);
    build_totals(profile);
    build_tiers(&draft, &chosen);
    report_progress(progress, 1);
    return true;
}

static void copy_filter(model *profile, const model_filter *filter) {
    model_filter *copy = &profile->filter;
    *copy = *filter;
    char **texts[] = {&copy->focus, &copy->region, &copy->thread, &copy->process, &copy->census};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (*texts[i])
            *texts[i] = g_string_chunk_insert(profile->texts, *texts[i]);
}

static void copy_calendar(model *profile, const model_calendar *calendar) {
    profile->on_clock = true;
    profile->realtime_ns = calendar->origin_ns;
    profile->gap_count = calendar->gaps->len;
    profile->gaps = g_memdup2(calendar->gaps->data, profile->gap_count * sizeof(model_span));
}

model *model_load_bytes(const void *bytes, size_t size, const char *name,
                        const model_options *options, GError **error) {
    static const model_options defaults;
    load_progress progress = {.options = options ? options : &defaults, .bytes = (double)size};
    g_auto(stream_index) index = {0};
    if (!streams_open(&index, bytes, size, name, progress.options->memory_cap, error))
        return NULL;
    g_autoptr(model) profile = g_new0(model, 1);
    profile->texts = g_string_chunk_new(1 << 14);
    profile->path = g_string_chunk_insert(profile->texts, name);
    copy_filter(profile, &progress.options->filter);
    if (progress.options->calendar)
        copy_calendar(profile, progress.options->calendar);
    return fill_model(profile, &index, &progress, error) ? g_steal_pointer(&profile) : NULL;
}

model *model_load(const char *path, const model_options *options, GError **error) {
    g_autoptr(GBytes) bytes = profile_bytes(path, error);
    if (!bytes)
        return NULL;
    return model_load_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), path, options,
                            error);
}

void model_destroy(model *profile) {
    if (!profile)
        return;
    for (model_metric_id id = 0; id < METRIC_COUNT; id++) {
        if (profile->metrics[id].frame_self != profile->metrics[id].node_self)
            g_free(profile->metrics[id].frame_self);
        g_free(profile->metrics[id].node_self);
        g_free(profile->metrics[id].node_total);
        g_free(profile->metrics[id].function_self);
        g_free(profile->metrics[id].function_total);
    }
    void *arrays[] = {
        profile->processes,  profile->threads,   profile->functions,      profile->nodes,
        profile->tiers,      profile->lines,     profile->intervals,      profile->activities,
        profile->gcs,        profile->frees,     profile->allocations,    profile->censuses,
        profile->live,       profile->phases,    profile->locks,          profile->counters,
        profile->jit_events, profile->buckets,   profile->sites,          profile->meta,
        profile->notes,      profile->losses,    profile->warnings,       profile->frames,
        profile->samples,    profile->states,    profile->awaits,         profile->spawns,
        profile->durations,  profile->instances, profile->instance_parts, profile->stalls};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_free(arrays[i]);
    g_free(profile->increments);
    g_free(profile->holders);
    g_free(profile->gaps);
    g_clear_pointer(&profile->digests, g_hash_table_unref);
    g_string_chunk_free(profile->texts);
    g_free(profile);
}
