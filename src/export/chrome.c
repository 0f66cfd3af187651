/* The Trace Event Format. A trace becomes a timeline; without one, the call tree is laid out as
 * nested slices. The model's ids stand for pid and tid, since real ones repeat after exec or merge.
 */
#include <inttypes.h>

#include "analyze/trace_walk.h"
#include "export/export.h"

/* The format counts microseconds, and allows fractions. */
#define MICROSECONDS "%" PRIu64 ".%03u"
#define AS_MICROSECONDS(ns) (ns) / 1000, (unsigned)((ns) % 1000)

/* Perfetto drops slices that nest more than 512 deep, and their ends then close the wrong ones. */
enum { DEFAULT_DEPTH = 500 };

typedef struct chrome_writer {
    const export_job *job;
    const char *separator;
    GPtrArray *slices; /* By function: the members that all of its slices share, once needed. */
    uint64_t *free_ns; /* By thread: the first moment that has no event yet. */
    bool cut;
} chrome_writer;

/* Leaves the event open for more members. */
static void begin_event(chrome_writer *writer, char phase, uint32_t process, uint32_t tid,
                        uint64_t time_ns) {
    fprintf(writer->job->out, "%s{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":" MICROSECONDS,
            writer->separator, phase, process + 1, tid, AS_MICROSECONDS(time_ns));
    writer->separator = ",\n";
}

static void begin_thread_event(chrome_writer *writer, char phase, uint32_t thread,
                               uint64_t time_ns) {
    begin_event(writer, phase, writer->job->profile->threads[thread].process, thread + 1, time_ns);
}

static void end_with_argument(chrome_writer *writer, const char *name, const char *key,
                              const char *text) {
    g_autofree char *quoted = export_json_text(text);
    fprintf(writer->job->out, ",\"name\":\"%s\",\"args\":{\"%s\":%s}}", name, key, quoted);
}

static void end_slice(chrome_writer *writer, uint32_t number, const vms_fn_info *function) {
    if (number >= writer->slices->len)
        g_ptr_array_set_size(writer->slices, (int)number + 1);
    if (!writer->slices->pdata[number]) {
        g_autofree char *name = export_json_text(function->name);
        g_autofree char *file = export_json_text(function->file);
        GString *members = g_string_new(NULL);
        g_string_printf(members, ",\"name\":%s,\"cat\":\"%s\"", name,
                        model_kind_name(function->kind));
        if (function->file)
            g_string_append_printf(members, ",\"args\":{\"file\":%s,\"line\":%u}", file,
                                   function->line);
        writer->slices->pdata[number] = g_string_free(g_string_append_c(members, '}'), FALSE);
    }
    fputs(writer->slices->pdata[number], writer->job->out);
}

/* One slice stands for each outermost frame past the limit, with all that it called. */
static void end_cut_slice(chrome_writer *writer) {
    fputs(",\"name\":\"(truncated)\",\"cat\":\"phase\"}", writer->job->out);
    writer->cut = true;
}

static void write_names(chrome_writer *writer, const char *thread_suffix) {
    const model *profile = writer->job->profile;
    for (uint32_t id = 0; id < profile->process_count; id++) {
        const model_process *process = &profile->processes[id];
        g_autofree char *name =
            g_strdup_printf("%s (pid %" PRIu64 ")", process->command, process->pid);
        begin_event(writer, 'M', id, 0, 0);
        end_with_argument(writer, "process_name", "name", name);
    }
    for (uint32_t id = 0; id < profile->thread_count; id++) {
        g_autofree char *name = g_strconcat(profile->threads[id].name, thread_suffix, NULL);
        begin_thread_event(writer, 'M', id, 0);
        end_with_argument(writer, "thread_name", "name", name);
    }
}

static void write_memory(chrome_writer *writer, const model_interval *interval, const char *name,
                         uint64_t bytes) {
    if (bytes == MODEL_UNKNOWN)
        return;
    begin_event(writer, 'C', interval->process, 0, interval->start_ns + interval->duration_ns);
    fprintf(writer->job->out, ",\"name\":\"%s\",\"args\":{\"bytes\":%" PRIu64 "}}", name, bytes);
}

/* Gives each event of a thread a moment of its own. Among events of one moment Perfetto takes the
 * ends first, even before their own beginnings. */
static uint64_t unshared_moment(chrome_writer *writer, const trace_event *event) {
    uint64_t time_ns = MAX(event->raw->time_ns, writer->free_ns[event->thread]);
    writer->free_ns[event->thread] = time_ns + 1;
    return time_ns;
}

static void write_frame_event(chrome_writer *writer, const trace_event *event) {
    if (event->depth > writer->job->max_depth + 1)
        return;
    begin_thread_event(writer, trace_pops(event->raw->kind) ? 'E' : 'B', event->thread,
                       unshared_moment(writer, event));
    /* The format lets an end go without a name, but some viewers match ends by it. */
    if (event->depth > writer->job->max_depth)
        end_cut_slice(writer);
    else
        end_slice(writer, event->function->number, &event->function->info);
}

static bool write_trace_event(void *context, const trace_event *event) {
    chrome_writer *writer = context;
    const vms_event *raw = event->raw;
    if (trace_pushes(raw->kind) || trace_pops(raw->kind)) {
        write_frame_event(writer, event);
    } else {
        char detail[VMS_EVENT_DETAIL_SIZE];
        begin_thread_event(writer, 'i', event->thread, unshared_moment(writer, event));
        fputs(",\"s\":\"t\",\"cat\":\"event\"", writer->job->out);
        end_with_argument(writer, vms_event_kind_name(raw->kind), "detail",
                          vms_event_detail(event->reader, raw, detail, sizeof detail));
    }
    writer->job->progress((double)raw->time_ns / (double)(writer->job->profile->duration_ns + 1));
    return !ferror(writer->job->out);
}

static bool write_timeline(chrome_writer *writer, GError **error) {
    const export_job *job = writer->job;
    write_names(writer, job->profile->metrics[METRIC_WALL].distorted ? " (distorted times)" : "");
    for (uint32_t i = 0; i < job->profile->interval_count; i++) {
        const model_interval *interval = &job->profile->intervals[i];
        write_memory(writer, interval, "resident memory", interval->rss_bytes);
        write_memory(writer, interval, "heap", interval->heap_bytes);
    }
    return trace_walk(job->profile, job->filter, write_trace_event, writer, job->notices, error);
}

/* In depth-first order each slice starts where the self times before it end. */
static void write_tree(chrome_writer *writer) {
    const export_job *job = writer->job;
    const model *profile = job->profile;
    const model_metric *metric = &profile->metrics[job->metric];
    g_autofree char *title = export_metric_title(metric);
    g_autofree char *suffix = g_strdup_printf(" (%s by call path, not in order)", title);
    write_names(writer, suffix);
    uint64_t time_ns = 0;
    for (uint32_t node = 0; node < profile->node_count; node++) {
        const model_node *at = &profile->nodes[node];
        uint64_t total = export_total(profile, job->metric, node);
        time_ns = at->depth ? time_ns : 0;
        if (!total || export_skips(profile, node))
            continue;
        const model_function *function = &profile->functions[at->function];
        begin_thread_event(writer, 'X', at->thread, time_ns);
        fprintf(job->out, ",\"dur\":" MICROSECONDS, AS_MICROSECONDS(total));
        if (at->depth > job->max_depth) {
            end_cut_slice(writer);
            time_ns += total;
            node = at->end - 1;
            continue;
        }
        end_slice(writer, at->function,
                  &(vms_fn_info){function->name, function->file, function->line, function->kind});
        time_ns += metric->node_self[node];
        job->progress((double)node / profile->node_count);
    }
}

static bool write_chrome(const export_job *job, GError **error) {
    g_autoptr(GPtrArray) slices = g_ptr_array_new_with_free_func(g_free);
    g_autofree uint64_t *free_ns = g_new0(uint64_t, job->profile->thread_count);
    chrome_writer writer = {.job = job, .separator = "", .slices = slices, .free_ns = free_ns};
    bool traced = job->profile->features & VMS_RECORD_TRACE;
    bool written = true;
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", job->out);
    if (traced && !job->metric_chosen)
        written = write_timeline(&writer, error);
    else
        write_tree(&writer);
    fputs("\n]}\n", job->out);
    if (!traced && !job->metric_chosen)
        export_notice(job, "there is no trace, so this is the call tree and not a timeline; "
                           "'vmscope run --record trace' records one");
    if (writer.cut)
        export_notice(job,
                      "stacks were cut at %u frames and marked (truncated), with their time kept; "
                      "--max-depth moves the cut, but Perfetto reads 512 levels at most",
                      job->max_depth);
    return written;
}

const export_format chrome_format = {
    .name = "chrome",
    .summary = "JSON for Perfetto: the trace as a timeline, or else the tree; times only",
    .suffixes = {".trace.json"},
    .metrics = HOLDS_TIMES,
    .default_depth = DEFAULT_DEPTH,
    .write = write_chrome};
