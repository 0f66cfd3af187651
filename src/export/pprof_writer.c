#include "export/pprof_writer.h"

#include "pprof.pb-c.h"
#include "read/text.h"

enum { ONLY_MAPPING = 1 };

static void write_part(pprof_writer *writer, const Pprof__Profile *part) {
    guint start = writer->out ? 0 : writer->packed->len;
    g_byte_array_set_size(writer->packed, start + (guint)pprof__profile__get_packed_size(part));
    pprof__profile__pack(part, writer->packed->data + start);
    if (writer->out)
        gzwrite(writer->out, writer->packed->data, writer->packed->len);
}

int64_t pprof_text(pprof_writer *writer, const char *bytes) {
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

pprof_writer pprof_writer_open(const model *profile, gzFile out) {
    pprof_writer writer = {.profile = profile,
                           .out = out,
                           .packed = g_byte_array_new(),
                           .texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           .locations = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    pprof_text(&writer, "");
    return writer;
}

void pprof_writer_clear(pprof_writer *writer) {
    g_clear_pointer(&writer->packed, g_byte_array_unref);
    g_clear_pointer(&writer->texts, g_hash_table_unref);
    g_clear_pointer(&writer->locations, g_array_unref);
}

void pprof_write_period(pprof_writer *writer, const char *name, const char *unit) {
    Pprof__Column column = PPROF__COLUMN__INIT;
    column.name = pprof_text(writer, name);
    column.unit = pprof_text(writer, unit);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.period_column = &column;
    part.period = 1;
    write_part(writer, &part);
}

void pprof_write_column(pprof_writer *writer, const model_metric *metric, const char *name) {
    writer->column_count++;
    static const char *const units[] = {
        [UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"};
    Pprof__Column column = PPROF__COLUMN__INIT;
    column.name = pprof_text(writer, name);
    column.unit = pprof_text(writer, units[metric->unit]);
    bool is_marked = metric->estimated || metric->distorted;
    g_autofree char *remark = g_strdup_printf(
        "%s is %s", name, metric->distorted ? "distorted by call hooks" : "estimated from samples");
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_columns = 1;
    part.columns = (Pprof__Column *[]){&column};
    part.n_comments = is_marked;
    part.comments = (int64_t[]){is_marked ? pprof_text(writer, remark) : 0};
    write_part(writer, &part);
}

/* The mapping says that names are present, so that pprof does not look for a binary. */
void pprof_write_header(pprof_writer *writer, const char *main_column, uint64_t start_ns) {
    const model *profile = writer->profile;
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = ONLY_MAPPING;
    mapping.has_functions = mapping.has_files = mapping.has_lines = true;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_mappings = 1;
    part.mappings = (Pprof__Mapping *[]){&mapping};
    part.start_ns = (int64_t)start_ns;
    part.duration_ns = (int64_t)profile->duration_ns;
    part.default_column = pprof_text(writer, main_column);
    g_autofree char *command = g_strconcat("Command: ", profile->command, NULL);
    part.n_comments = *profile->command != '\0';
    part.comments = (int64_t[]){pprof_text(writer, command)};
    write_part(writer, &part);
}

/* With no system name, pprof does not take brackets in a name for C++ and strip them. */
void pprof_write_function(pprof_writer *writer, uint32_t id, const char *label, const char *file,
                          uint32_t first_line) {
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = (uint64_t)id + 1;
    function.name = pprof_text(writer, label);
    function.file = pprof_text(writer, file);
    function.first_line = first_line;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_functions = 1;
    part.functions = (Pprof__Function *[]){&function};
    write_part(writer, &part);
}

/* A frame whose line is not known stands at the line where its function is defined. */
void pprof_write_location(pprof_writer *writer, uint32_t id, export_location at) {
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

void pprof_write_sample(pprof_writer *writer, const export_stack *stack, const pprof_tag *tags,
                        size_t tag_count) {
    Pprof__Tag messages[PPROF_MOST_TAGS], *list[PPROF_MOST_TAGS];
    for (size_t i = 0; i < tag_count; i++) {
        pprof__tag__init(list[i] = &messages[i]);
        messages[i].key = tags[i].key;
        messages[i].text = tags[i].text;
    }
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_locations = stack->depth;
    sample.locations = (uint64_t *)(void *)g_array_set_size(writer->locations, stack->depth)->data;
    for (uint32_t i = 0; i < stack->depth; i++)
        sample.locations[stack->depth - 1 - i] = (uint64_t)stack->frames[i] + 1;
    sample.n_values = writer->column_count;
    sample.values = (int64_t *)stack->values;
    sample.n_tags = tag_count;
    sample.tags = list;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_samples = 1;
    part.samples = (Pprof__Sample *[]){&sample};
    write_part(writer, &part);
}
