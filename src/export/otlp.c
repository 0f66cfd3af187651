/* OpenTelemetry's ProfilesData, as one protocol buffer. Each process is a resource, with a profile
 * for each metric. All of them refer to the tables of one dictionary, which comes last. */
#include "export/labels.h"
#include "export/otlp_fields.h"
#include "export/stacks.h"
#include "export/wire.h"
#include "read/labels.h"
#include "read/text.h"

typedef struct otlp_writer {
    const export_job *job;
    model_metric_id metrics[METRIC_COUNT];
    size_t metric_count;
    GStrv names;
    export_locations locations;
    uint32_t *location_indices; /* 0 until a stack needs the location. */

    GString *dictionary;
    GHashTable *tables[DICTIONARY_END]; /* By field: from an encoded entry to its index. */

    uint32_t process, thread;       /* Those of the last stack, or MODEL_NONE. */
    GString *thread_attributes;     /* As packed numbers. */
    GString *samples[METRIC_COUNT]; /* Of that process, in the order of `metrics`. */
} otlp_writer;

/* The schema asks for tables with no repeats, and with nothing that is not referred to. */
static uint32_t index_of(otlp_writer *writer, int table, const GString *entry) {
    g_autoptr(GBytes) key = g_bytes_new(entry->str, entry->len);
    void *known;
    if (g_hash_table_lookup_extended(writer->tables[table], key, NULL, &known))
        return GPOINTER_TO_UINT(known);
    guint index = g_hash_table_size(writer->tables[table]);
    g_hash_table_insert(writer->tables[table], g_steal_pointer(&key), GUINT_TO_POINTER(index));
    wire_nested(writer->dictionary, table, entry);
    return index;
}

static GString *valid_text(const char *bytes) {
    g_autofree char *text = text_line(bytes ? bytes : "");
    return g_string_new(text);
}

static uint32_t text_index(otlp_writer *writer, const char *bytes) {
    g_autoptr(GString) text = valid_text(bytes);
    return index_of(writer, DICTIONARY_TEXTS, text);
}

/* A value is `text`, or `number` where that is NULL. */
static void put_value(GString *to, int field, const char *text, uint64_t number) {
    g_autoptr(GString) value = g_string_new(NULL);
    g_autoptr(GString) valid = valid_text(text);
    if (text)
        wire_nested(value, VALUE_TEXT, valid);
    else
        wire_number(value, VALUE_NUMBER, number);
    wire_nested(to, field, value);
}

static void add_attribute(otlp_writer *writer, GString *packed, const char *key, const char *text,
                          uint64_t number) {
    g_autoptr(GString) attribute = g_string_new(NULL);
    wire_number(attribute, ATTRIBUTE_KEY, text_index(writer, key));
    put_value(attribute, ATTRIBUTE_VALUE, text, number);
    wire_varint(packed, index_of(writer, DICTIONARY_ATTRIBUTES, attribute));
}

static uint32_t function_index(otlp_writer *writer, uint32_t id) {
    const model *profile = writer->job->profile;
    g_autoptr(GString) function = g_string_new(NULL);
    wire_number(function, FUNCTION_NAME, text_index(writer, writer->names[id]));
    if (id < profile->function_count) {
        wire_number(function, FUNCTION_FILE, text_index(writer, profile->functions[id].file));
        wire_number(function, FUNCTION_FIRST_LINE, profile->functions[id].line);
    }
    return index_of(writer, DICTIONARY_FUNCTIONS, function);
}

static uint32_t location_index(otlp_writer *writer, uint32_t id) {
    if (!writer->location_indices[id]) {
        export_location at = writer->locations.all[id];
        g_autoptr(GString) line = g_string_new(NULL);
        g_autoptr(GString) location = g_string_new(NULL);
        wire_number(line, LINE_FUNCTION, function_index(writer, at.function));
        wire_number(line, LINE_NUMBER, at.line);
        wire_nested(location, LOCATION_LINES, line);
        writer->location_indices[id] = index_of(writer, DICTIONARY_LOCATIONS, location);
    }
    return writer->location_indices[id];
}

static uint32_t stack_index(otlp_writer *writer, const export_stack *stack) {
    g_autoptr(GString) packed = g_string_new(NULL);
    g_autoptr(GString) entry = g_string_new(NULL);
    for (uint32_t i = stack->depth; i-- > 0;)
        wire_varint(packed, location_index(writer, stack->frames[i]));
    wire_nested(entry, STACK_LOCATIONS, packed);
    return index_of(writer, DICTIONARY_STACKS, entry);
}

static void put_pair(GString *resource, const char *key, const char *text, uint64_t number) {
    g_autoptr(GString) pair = g_string_new(NULL);
    g_autoptr(GString) valid = valid_text(key);
    wire_nested(pair, PAIR_KEY, valid);
    put_value(pair, PAIR_VALUE, text, number);
    wire_nested(resource, RESOURCE_ATTRIBUTES, pair);
}

/* Keys may not repeat, and the user's labels win. */
static GString *describe_process(const model *profile, uint32_t index) {
    const model_process *process = &profile->processes[index];
    GString *resource = g_string_new(NULL);
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = profile->meta_count; i-- > 0;) {
        const char *key = label_key(&profile->meta[i]);
        if (key && profile->meta[i].process == index && g_hash_table_add(keys, (void *)key))
            put_pair(resource, key, profile->meta[i].value, 0);
    }
    if (process->pid && !g_hash_table_contains(keys, "process.pid"))
        put_pair(resource, "process.pid", NULL, process->pid);
    const char *const texts[][2] = {{"process.command_line", process->command},
                                    {"process.runtime.description", process->runtime}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (!g_hash_table_contains(keys, texts[i][0]))
            put_pair(resource, texts[i][0], texts[i][1], 0);
    return resource;
}

/* Adds all but the samples to a profile. */
static void describe_profile(otlp_writer *writer, const model_metric *metric, GString *to) {
    static const char *const units[] = {
        [UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"};
    const model *profile = writer->job->profile;
    const model_process *process = &profile->processes[writer->process];
    g_autoptr(GString) type = g_string_new(NULL);
    wire_number(type, TYPE_NAME, text_index(writer, metric->name));
    wire_number(type, TYPE_UNIT, text_index(writer, units[metric->unit]));
    wire_nested(to, PROFILE_TYPE, type);
    uint64_t skipped_ns = MAX(profile->filter.from_ns, process->start_ns) - process->start_ns;
    wire_fixed(to, PROFILE_START_NS, process->realtime_ns + skipped_ns);
    wire_number(to, PROFILE_DURATION_NS, process->duration_ns);
    if (metric->estimated || metric->distorted) {
        g_autoptr(GString) packed = g_string_new(NULL);
        add_attribute(writer, packed, "vmscope.accuracy",
                      metric->distorted ? "distorted" : "estimated", 0);
        wire_nested(to, PROFILE_ATTRIBUTES, packed);
    }
}

static void write_field(const otlp_writer *writer, int field, const GString *contents) {
    g_autoptr(GString) head = g_string_new(NULL);
    wire_nested_head(head, field, contents->len);
    fwrite(head->str, 1, head->len, writer->job->out);
    fwrite(contents->str, 1, contents->len, writer->job->out);
}

static void finish_process(otlp_writer *writer) {
    if (writer->process == MODEL_NONE)
        return;
    const model *profile = writer->job->profile;
    g_autoptr(GString) scope = g_string_new(NULL);
    g_autoptr(GString) group = g_string_new(NULL);
    g_autoptr(GString) name = g_string_new("vmscope");
    g_autoptr(GString) version = valid_text(profile->processes[writer->process].version);
    wire_nested(scope, SCOPE_NAME, name);
    wire_nested(scope, SCOPE_VERSION, version);
    wire_nested(group, GROUP_SCOPE, scope);
    for (size_t i = 0; i < writer->metric_count; i++) {
        if (!writer->samples[i]->len)
            continue;
        describe_profile(writer, &profile->metrics[writer->metrics[i]], writer->samples[i]);
        wire_nested(group, GROUP_PROFILES, writer->samples[i]);
        g_string_truncate(writer->samples[i], 0);
    }
    g_autoptr(GString) resource = describe_process(profile, writer->process);
    g_autoptr(GString) source = g_string_new(NULL);
    wire_nested(source, SOURCE_RESOURCE, resource);
    wire_nested(source, SOURCE_GROUPS, group);
    write_field(writer, DATA_SOURCES, source);
}

static void enter_thread(otlp_writer *writer, uint32_t index) {
    const model_thread *thread = &writer->job->profile->threads[index];
    if (thread->process != writer->process)
        finish_process(writer);
    writer->process = thread->process;
    writer->thread = index;
    g_string_truncate(writer->thread_attributes, 0);
    add_attribute(writer, writer->thread_attributes, "thread.name", thread->name, 0);
    if (thread->os_thread)
        add_attribute(writer, writer->thread_attributes, "thread.id", NULL, thread->os_thread);
}

static void add_samples(void *context, const export_stack *stack) {
    otlp_writer *writer = context;
    if (stack->thread != writer->thread)
        enter_thread(writer, stack->thread);
    uint32_t index = stack_index(writer, stack);
    g_autoptr(GString) sample = g_string_new(NULL);
    g_autoptr(GString) values = g_string_new(NULL);
    for (size_t i = 0; i < writer->metric_count; i++) {
        if (!stack->values[i])
            continue;
        wire_varint(g_string_truncate(values, 0), stack->values[i]);
        wire_number(g_string_truncate(sample, 0), SAMPLE_STACK, index);
        wire_nested(sample, SAMPLE_ATTRIBUTES, writer->thread_attributes);
        wire_nested(sample, SAMPLE_VALUES, values);
        wire_nested(writer->samples[i], PROFILE_SAMPLES, sample);
    }
}

static bool write_otlp(const export_job *job, GError **error G_GNUC_UNUSED) {
    g_auto(GStrv) names = export_labels(job->profile);
    g_auto(export_locations) locations = export_locations_of(job->profile);
    g_autofree uint32_t *location_indices = g_new0(uint32_t, locations.count);
    g_autoptr(GString) dictionary = g_string_new(NULL);
    g_autoptr(GString) thread_attributes = g_string_new(NULL);
    otlp_writer writer = {.job = job,
                          .names = names,
                          .locations = locations,
                          .location_indices = location_indices,
                          .dictionary = dictionary,
                          .process = MODEL_NONE,
                          .thread = MODEL_NONE,
                          .thread_attributes = thread_attributes};
    writer.metric_count = export_all_metrics(job, writer.metrics);
    for (size_t i = 0; i < writer.metric_count; i++)
        writer.samples[i] = g_string_new(NULL);
    /* Index 0 of every table is an empty entry, which stands for none. */
    g_autoptr(GString) nothing = g_string_new(NULL);
    for (int table = DICTIONARY_MAPPINGS; table < DICTIONARY_END; table++) {
        writer.tables[table] =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
        index_of(&writer, table, nothing);
    }

    export_each_stack(job, &locations, writer.metrics, writer.metric_count, add_samples, &writer);
    finish_process(&writer);
    write_field(&writer, DATA_DICTIONARY, dictionary);

    for (int table = DICTIONARY_MAPPINGS; table < DICTIONARY_END; table++)
        g_hash_table_unref(writer.tables[table]);
    for (size_t i = 0; i < writer.metric_count; i++)
        g_string_free(writer.samples[i], TRUE);
    return true;
}

const export_format otlp_format = {.name = "otlp",
                                   .summary = "OpenTelemetry's profiles, with every metric",
                                   .suffixes = {".otlp", ".otlp.pb"},
                                   .binary = true,
                                   .write = write_otlp};
