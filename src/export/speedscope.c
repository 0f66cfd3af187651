/* A sampled profile for each thread. It is written piece by piece, since a document of JSON values
 * would take many times the memory of the model. */
#include <inttypes.h>
#include <stdlib.h>

#include "export/labels.h"
#include "export/stacks.h"

typedef struct speedscope_writer {
    const export_job *job;
    uint32_t thread; /* Whose profile is open, or MODEL_NONE. */
    GString *stack;
    GArray *ends; /* Where each frame of the last stack ended. */
    GString *weights;
    uint64_t sum;
} speedscope_writer;

static void write_member(FILE *out, const char *before, const char *text) {
    g_autofree char *quoted = export_json_text(text);
    fprintf(out, "%s%s", before, quoted);
}

static void write_frames(const export_job *job, const export_locations *locations) {
    g_auto(GStrv) labels = export_labels(job->profile);
    for (uint32_t id = 0; id < locations->count; id++) {
        export_location at = locations->all[id];
        write_member(job->out, id ? "},\n{\"name\":" : "{\"name\":", labels[at.function]);
        if (at.function == job->profile->function_count)
            continue;
        const model_function *function = &job->profile->functions[at.function];
        if (function->file)
            write_member(job->out, ",\"file\":", function->file);
        if (at.line || function->line)
            fprintf(job->out, ",\"line\":%u", at.line ? at.line : function->line);
    }
    fputs("}", job->out);
}

static void begin_profile(speedscope_writer *writer, const char *title) {
    static const char *const units[] = {
        [UNIT_COUNT] = "none", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"};
    const model_metric *metric = &writer->job->profile->metrics[writer->job->metric];
    g_autofree char *subject = export_metric_title(metric);
    g_autofree char *name = g_strdup_printf("%s, %s", title, subject);
    write_member(writer->job->out, "{\"type\":\"sampled\",\"name\":", name);
    fprintf(writer->job->out, ",\"unit\":\"%s\",\"samples\":[\n", units[metric->unit]);
}

static void end_profile(speedscope_writer *writer, const char *after) {
    fprintf(writer->job->out, "],\n\"weights\":[%s],\n\"startValue\":0,\"endValue\":%" PRIu64 "}%s",
            writer->weights->str, writer->sum, after);
    g_string_truncate(writer->weights, 0);
    writer->sum = 0;
}

static void write_sample(void *context, const export_stack *stack) {
    speedscope_writer *writer = context;
    if (stack->thread != writer->thread) {
        if (writer->thread != MODEL_NONE)
            end_profile(writer, ",\n");
        writer->thread = stack->thread;
        g_autofree char *title = export_thread_title(writer->job->profile, stack->thread);
        begin_profile(writer, title);
    }
    char number[32];
    gsize *ends = (gsize *)(void *)g_array_set_size(writer->ends, stack->depth)->data;
    g_string_truncate(writer->stack, stack->unchanged ? ends[stack->unchanged - 1] : 0);
    for (uint32_t i = stack->unchanged; i < stack->depth; i++) {
        snprintf(number, sizeof number, "%s%u", i ? "," : "", stack->frames[i]);
        ends[i] = g_string_append(writer->stack, number)->len;
    }
    bool first = !writer->weights->len;
    fprintf(writer->job->out, "%s[%s]", first ? "" : ",\n", writer->stack->str);
    snprintf(number, sizeof number, "%s%" PRIu64, first ? "" : ",", stack->values[0]);
    g_string_append(writer->weights, number);
    writer->sum += stack->values[0];
}

static bool write_speedscope(const export_job *job, GError **error G_GNUC_UNUSED) {
    write_member(job->out,
                 "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
                 "\"exporter\":\"vmscope " VMS_VERSION "\",\"name\":",
                 job->profile->command);
    fputs(",\n\"shared\":{\"frames\":[\n", job->out);
    g_auto(export_locations) locations = export_locations_of(job->profile);
    write_frames(job, &locations);
    fputs("]},\n\"profiles\":[\n", job->out);

    g_autoptr(GString) stack = g_string_new(NULL);
    g_autoptr(GString) weights = g_string_new(NULL);
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(gsize));
    speedscope_writer writer = {job, MODEL_NONE, stack, ends, weights, 0};
    export_each_stack(job, &locations, &job->metric, 1, write_sample, &writer);
    if (writer.thread == MODEL_NONE)
        begin_profile(&writer, "no thread"); /* The viewer refuses a file with no profile. */
    end_profile(&writer, "]}\n");
    return true;
}

const export_format speedscope_format = {.name = "speedscope",
                                         .summary = "JSON for speedscope",
                                         .suffixes = {".speedscope.json", ".speedscope"},
                                         .write = write_speedscope};
