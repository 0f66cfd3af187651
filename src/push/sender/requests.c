#include "push/sender/requests.h"

#include <string.h>

#include "analyze/idle.h"
#include "analyze/startup.h"
#include "cli/command.h"
#include "export/labels.h"
#include "export/pprof_writer.h"
#include "push/sender/series.h"
#include "read/streams.h"
#include "symbols/symbols.h"

/* By default the server refuses a profile of more samples. Its rate limit counts bytes before
 * compression, and a request above the burst that it allows would never pass. */
enum { MOST_SAMPLES = 16000, ENOUGH_BYTES = 1024 * 1024, MOST_COLUMNS = 2 };

/* The parts of one profile differ in time by the unit of the server's queries, so that the server
 * takes none of them for a repeat. */
enum { NS_BETWEEN_PARTS = 1000 * 1000 };

/* Grafana knows a profile by all of these names together. */
typedef struct profile_type {
    const char *name;
    const char *period;
    const char *period_unit;
    struct {
        const char *name;
        model_metric_id metric;
    } columns[MOST_COLUMNS];
} profile_type;

static const profile_type types[] = {
    {"process_cpu", "cpu", "nanoseconds", {{"cpu", METRIC_CPU}}},
    {"wall", "wall", "nanoseconds", {{"wall", METRIC_WALL}}},
    {"memory",
     "space",
     "bytes",
     {{"alloc_objects", METRIC_ALLOCS}, {"alloc_space", METRIC_ALLOC_BYTES}}},
    {"memory",
     "space",
     "bytes",
     {{"inuse_objects", METRIC_LIVE}, {"inuse_space", METRIC_LIVE_BYTES}}},
    {"mutex",
     "contentions",
     "count",
     {{"contentions", METRIC_LOCK_WAITS}, {"delay", METRIC_LOCK_TIME}}}};

typedef struct conversion {
    const model *profile;
    GStrv function_labels;
    export_locations locations;
    GHashTable *labels;
    GPtrArray *requests;

    const profile_type *type;
    model_metric_id metrics[MOST_COLUMNS];
    const char *columns[MOST_COLUMNS];
    size_t column_count;
    uint64_t part_count;

    /* Of the part at hand, which holds only what its own samples refer to. */
    pprof_writer writer;
    uint32_t sample_count;
    bool *has_function;
    bool *has_location;
} conversion;

static void begin_part(conversion *work) {
    const model *profile = work->profile;
    work->writer = pprof_writer_open(profile, NULL);
    work->has_function = g_new0(bool, profile->function_count + 1);
    work->has_location = g_new0(bool, work->locations.count);
    pprof_write_header(&work->writer, work->columns[work->column_count - 1],
                       profile->realtime_ns + work->part_count++ * NS_BETWEEN_PARTS);
    pprof_write_period(&work->writer, work->type->period, work->type->period_unit);
    for (size_t i = 0; i < work->column_count; i++)
        pprof_write_column(&work->writer, &profile->metrics[work->metrics[i]], work->columns[i]);
}

static void end_part(conversion *work) {
    g_ptr_array_add(work->requests,
                    series_request(work->labels, work->type->name, work->writer.packed));
    pprof_writer_clear(&work->writer);
    g_clear_pointer(&work->has_function, g_free);
    g_clear_pointer(&work->has_location, g_free);
    work->sample_count = 0;
}

/* NULL for the mark of a cut. */
static const model_function *function_at(const conversion *work, uint32_t location) {
    uint32_t id = work->locations.all[location].function;
    return id < work->profile->function_count ? &work->profile->functions[id] : NULL;
}

static void define_location(conversion *work, uint32_t location) {
    export_location at = work->locations.all[location];
    const model_function *function = function_at(work, location);
    if (!work->has_function[at.function])
        pprof_write_function(&work->writer, at.function, work->function_labels[at.function],
                             function ? function->file : NULL, function ? function->line : 0);
    if (!work->has_location[location])
        pprof_write_location(&work->writer, location, at);
    work->has_function[at.function] = work->has_location[location] = true;
}

/* The tag that names a sample's region. `--label region=eu` is common, and the tag must not replace
 * it. */
static pprof_tag region_tag(conversion *work, const char *region) {
    const char *key = g_hash_table_contains(work->labels, "region") ? "vmscope_region" : "region";
    g_autofree char *value = series_label_value(region);
    pprof_tag tag = {.key = pprof_text(&work->writer, key)};
    tag.text = pprof_text(&work->writer, value);
    return tag;
}

static void add_sample(void *context, const export_stack *stack) {
    conversion *work = context;
    if (!work->sample_count)
        begin_part(work);
    const char *outermost_region = NULL;
    for (uint32_t i = 0; i < stack->depth; i++) {
        define_location(work, stack->frames[i]);
        const model_function *function = function_at(work, stack->frames[i]);
        if (!outermost_region && function && function->kind == VMS_KIND_REGION)
            outermost_region = function->name;
    }
    pprof_tag tag = outermost_region ? region_tag(work, outermost_region) : (pprof_tag){0};
    pprof_write_sample(&work->writer, stack, &tag, tag.text != 0);
    if (++work->sample_count == MOST_SAMPLES || work->writer.packed->len >= ENOUGH_BYTES)
        end_part(work);
}

static void ignore_progress(double fraction G_GNUC_UNUSED) {}

static void convert(conversion *work, const profile_type *type) {
    work->type = type;
    work->column_count = work->part_count = 0;
    for (size_t i = 0; i < MOST_COLUMNS && type->columns[i].name; i++)
        if (work->profile->metrics[type->columns[i].metric].available) {
            work->metrics[work->column_count] = type->columns[i].metric;
            work->columns[work->column_count++] = type->columns[i].name;
        }
    if (!work->column_count)
        return;
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    export_job job = {.profile = work->profile,
                      .max_depth = EXPORT_DEFAULT_DEPTH,
                      .progress = ignore_progress,
                      .notices = notices};
    export_each_stack(&job, &work->locations, work->metrics, work->column_count, add_sample, work);
    if (work->sample_count)
        end_part(work);
    static bool has_told_of_cuts;
    if (notices->len && !has_told_of_cuts)
        cli_warn("push: stacks are cut at the server's limit of %d frames, with their weight kept",
                 EXPORT_DEFAULT_DEPTH);
    has_told_of_cuts |= notices->len > 0;
}

/* With the choices that `report` makes, so that the totals are the same. */
static model *load(const char *path, GError **error) {
    const model_options options = {.filter = {.hide_idle = true, .hide_service = true},
                                   .is_idle = idle_is_wait_for_work,
                                   .loads_code = startup_loads_code};
    g_autoptr(GBytes) stored = profile_bytes(path, error);
    if (!stored)
        return NULL;
    g_autoptr(GBytes) named = symbols_join(stored);
    return model_load_bytes(g_bytes_get_data(named, NULL), g_bytes_get_size(named), path, &options,
                            error);
}

GPtrArray *requests_for(const char *path, GError **error) {
    g_autoptr(model) profile = load(path, error);
    if (!profile)
        return NULL;
    g_auto(GStrv) function_labels = export_labels(profile);
    g_auto(export_locations) locations = export_locations_of(profile);
    g_autoptr(GHashTable) labels = series_labels(profile);
    conversion work = {.profile = profile,
                       .function_labels = function_labels,
                       .locations = locations,
                       .labels = labels,
                       .requests = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        convert(&work, &types[i]);
    return work.requests;
}
