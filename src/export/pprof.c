/* Protocol buffers that follow each other read as one, with their lists joined. So the profile is
 * written as many small messages, and is never whole in memory. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>

#include "export/labels.h"
#include "export/stacks.h"
#include "pprof.pb-c.h"
#include "read/text.h"

enum { ONLY_MAPPING = 1 };

typedef struct pprof_writer {
    const model *profile;
    gzFile out;
    GByteArray *packed;
    GHashTable *texts;
    size_t metric_count;
    GArray *locations;
    uint32_t tagged_thread;
    Pprof__Tag tags[2];
} pprof_writer;

static void write_part(pprof_writer *writer, const Pprof__Profile *part) {
    g_byte_array_set_size(writer->packed, (guint)pprof__profile__get_packed_size(part));
    pprof__profile__pack(part, writer->packed->data);
    gzwrite(writer->out, writer->packed->data, writer->packed->len);
}

static int64_t text_index(pprof_writer *writer, const char *bytes) {
    g_autofree char *text = text_line(bytes);
    void *known;
    if (g_hash_table_lookup_extended(writer->texts, text, NULL, &known))
        return GPOINTER_TO_UINT(known);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_texts = 1;
    part.texts = &text;
    write_part(writer, &part);
    guint index = g_hash_table_size(writer->texts);
    g_hash_table_insert(writer->texts, g_steal_pointer(&text), GUINT_TO_POINTER(index));
    return index;
}

static void write_column(pprof_writer *writer, const model_metric *metric) {
    static const char *const units[] = {
        [UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"};
    Pprof__Column column = PPROF__COLUMN__INIT;
    column.name = text_index(writer, metric->name);
    column.unit = text_index(writer, units[metric->unit]);
    bool is_marked = metric->estimated || metric->distorted;
    g_autofree char *remark =
        g_strdup_printf("%s is %s", metric->name,
                        metric->distorted ? "distorted by call hooks" : "estimated from samples");
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_columns = 1;
    part.columns = (Pprof__Column *[]){&column};
    part.n_comments = is_marked;
    part.comments = (int64_t[]){is_marked ? text_index(writer, remark) : 0};
    write_part(writer, &part);
}

/* The mapping says that names are present, so that pprof does not look for a binary. */
static void write_header(pprof_writer *writer, model_metric_id main_metric) {
    const model *profile = writer->profile;
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = ONLY_MAPPING;
    mapping.has_functions = mapping.has_files = mapping.has_lines = true;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_mappings = 1;
    part.mappings = (Pprof__Mapping *[]){&mapping};
    part.start_ns = (int64_t)(profile->realtime_ns + profile->filter.from_ns);
    part.duration_ns = (int64_t)profile->duration_ns;
    part.default_column = text_index(writer, profile->metrics[main_metric].name);
    g_autofree char *command = g_strconcat("Command: ", profile->command, NULL);
    part.n_comments = *profile->command != '\0';
    part.comments = (int64_t[]){text_index(writer, command)};
    write_part(writer, &part);
}

/* With no system name, pprof does not take brackets in a name for C++ and strip them. */
static void write_function(pprof_writer *writer, uint32_t id, const char *label, const char *file,
                           uint32_t first_line) {
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = (uint64_t)id + 1;
    function.name = text_index(writer, label);
    function.file = text_index(writer, file);
    function.first_line = first_line;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_functions = 1;
    part.functions = (Pprof__Function *[]){&function};
    write_part(writer, &part);
}

/* A frame whose line is not known stands at the line where its function is defined. */
static void write_location(pprof_writer *writer, uint32_t id, export_location at) {
    const model *profile = writer->profile;
    bool is_cut = at.function == profile->function_count;
    if (!is_cut && !profile->functions[at.function].in_tree)
        return;
    Pprof__Line line = PPROF__LINE__INIT;
    line.function = (uint64_t)at.function + 1;
    line.line = at.line || is_cut ? at.line : profile->functions[at.function].line;
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = (uint64_t)id + 1;
    location.mapping = ONLY_MAPPING;
    location.n_lines = 1;
    location.lines = (Pprof__Line *[]){&line};
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_locations = 1;
    part.locations = (Pprof__Location *[]){&location};
    write_part(writer, &part);
}

static void tag_thread(pprof_writer *writer, uint32_t thread) {
    const model_thread *about = &writer->profile->threads[thread];
    g_autofree char *pid =
        g_strdup_printf("%" PRIu64, writer->profile->processes[about->process].pid);
    const char *const tags[][2] = {{"thread", about->name}, {"pid", pid}};
    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++) {
        pprof__tag__init(&writer->tags[i]);
        writer->tags[i].key = text_index(writer, tags[i][0]);
        writer->tags[i].text = text_index(writer, tags[i][1]);
    }
    writer->tagged_thread = thread;
}

static void write_sample(void *context, const export_stack *stack) {
    pprof_writer *writer = context;
    if (stack->thread != writer->tagged_thread)
        tag_thread(writer, stack->thread);
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_locations = stack->depth;
    sample.locations = (uint64_t *)(void *)g_array_set_size(writer->locations, stack->depth)->data;
    for (uint32_t i = 0; i < stack->depth; i++)
        sample.locations[stack->depth - 1 - i] = (uint64_t)stack->frames[i] + 1;
    sample.n_values = writer->metric_count;
    sample.values = (int64_t *)stack->values;
    sample.n_tags = G_N_ELEMENTS(writer->tags);
    sample.tags = (Pprof__Tag *[]){&writer->tags[0], &writer->tags[1]};
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_samples = 1;
    part.samples = (Pprof__Sample *[]){&sample};
    write_part(writer, &part);
}

static void write_profile(pprof_writer *writer, const export_job *job) {
    const model *profile = job->profile;
    model_metric_id metrics[METRIC_COUNT];
    writer->metric_count = export_all_metrics(job, metrics);
    text_index(writer, "");
    write_header(writer, job->metric);
    for (size_t i = 0; i < writer->metric_count; i++)
        write_column(writer, &profile->metrics[metrics[i]]);
    g_auto(GStrv) labels = export_labels(profile);
    for (uint32_t id = 0; id < profile->function_count; id++) {
        const model_function *function = &profile->functions[id];
        if (function->in_tree)
            write_function(writer, id, labels[id], function->file, function->line);
    }
    write_function(writer, profile->function_count, labels[profile->function_count], NULL, 0);
    g_auto(export_locations) locations = export_locations_of(profile);
    for (uint32_t id = 0; id < locations.count; id++)
        write_location(writer, id, locations.all[id]);
    export_each_stack(job, &locations, metrics, writer->metric_count, write_sample, writer);
}

static bool write_pprof(const export_job *job, GError **error) {
    g_autoptr(GByteArray) packed = g_byte_array_new();
    g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    pprof_writer writer = {.profile = job->profile,
                           .out = gzdopen(dup(fileno(job->out)), "wb1"),
                           .packed = packed,
                           .texts = texts,
                           .locations = locations,
                           .tagged_thread = MODEL_NONE};
    if (writer.out) {
        write_profile(&writer, job);
        int failure = Z_OK;
        gzerror(writer.out, &failure);
        if (gzclose(writer.out) == Z_OK && failure == Z_OK)
            return true;
    }
    g_set_error_literal(error, EXPORT_ERROR, 0, g_strerror(errno));
    return false;
}

const export_format pprof_format = {.name = "pprof",
                                    .summary = "for go tool pprof, with every metric",
                                    .suffixes = {".pb.gz", ".pprof"},
                                    .binary = true,
                                    .write = write_pprof};
