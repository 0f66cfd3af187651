/* Rows are printed as they are read, so that a trace of any length takes no memory. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyze/trace_walk.h"
#include "cli/duration_option.h"
#include "cli/input.h"
#include "cli/progress.h"
#include "cli/views/view.h"

enum { DEEPEST_INDENT = 24, WIDEST_THREAD_NAME = 24, NS_PER_SECOND = 1000000000 };

typedef struct event_list {
    const report *request;
    uint64_t from_ns;
    uint64_t to_ns;
    bool kinds[VMS_EVENT_KINDS];
    GStrv threads;
    int thread_width;
    size_t shown;
    bool cut_short;
    GString *row;
} event_list;

static bool parse_kinds(const char *text, bool *wanted) {
    const char *names[VMS_EVENT_KINDS + 1] = {NULL};
    g_auto(GStrv) chosen = g_strsplit(text ? text : "", ",", -1);
    for (char **name = chosen; *name; name++)
        g_strstrip(*name);
    for (vms_event_kind kind = 0; kind < VMS_EVENT_KINDS; kind++) {
        names[kind] = vms_event_kind_name(kind);
        wanted[kind] = !*chosen || g_strv_contains((const char *const *)chosen, names[kind]);
    }
    for (char **name = chosen; *name; name++)
        if (!g_strv_contains(names, *name)) {
            g_autofree char *all = g_strjoinv(", ", (char **)names);
            cli_usage_error("unknown kind of event '%s'; choose from: %s", *name, all);
            return false;
        }
    return true;
}

/* Threads that share a name also show the kernel's id, which for a main thread is the pid. */
static GStrv label_threads(const model *profile, int *width) {
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        char *name = (char *)profile->threads[i].name;
        g_hash_table_insert(names, name, GINT_TO_POINTER(g_hash_table_contains(names, name)));
    }
    GStrv labels = g_new0(char *, profile->thread_count + 1);
    *width = text_width("thread");
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const model_thread *thread = &profile->threads[i];
        g_autofree char *safe = text_line(thread->name);
        g_autofree char *name = text_shorten(safe, WIDEST_THREAD_NAME, false);
        labels[i] = g_hash_table_lookup(names, thread->name)
                        ? g_strdup_printf("%s/%" PRIu64, name, thread->os_thread)
                        : g_steal_pointer(&name);
        *width = MAX(*width, text_width(labels[i]));
    }
    return labels;
}

static void print_event(event_list *list, const trace_event *event) {
    const vms_event *raw = event->raw;
    bool is_frame = trace_pushes(raw->kind) || trace_pops(raw->kind);
    int indent = (int)MIN(event->depth - is_frame, DEEPEST_INDENT);
    const char *thread = list->threads[event->thread];
    g_string_printf(list->row, "%4" PRIu64 ".%09" PRIu64 "  %s%*s  %5u  %-13s  %*s",
                    raw->time_ns / NS_PER_SECOND, raw->time_ns % NS_PER_SECOND, thread,
                    list->thread_width - text_width(thread), "", event->depth,
                    vms_event_kind_name(raw->kind), indent, "");
    const vms_fn_info *function = event->function ? &event->function->info : NULL;
    if (function)
        text_append(list->row, function->name, -1, TEXT_LINE);
    if (function && function->file && trace_pushes(raw->kind)) {
        text_append(g_string_append(list->row, " ("), function->file, -1, TEXT_LINE);
        if (function->line)
            g_string_append_printf(list->row, ":%u", function->line);
        g_string_append_c(list->row, ')');
    }
    char detail[VMS_EVENT_DETAIL_SIZE];
    if (*vms_event_detail(event->reader, raw, detail, sizeof detail))
        text_append(g_string_append(list->row, function ? ": " : ""), detail, -1, TEXT_LINE);
    fprintf(list->request->out, "%s\n", g_strchomp(list->row->str));
}

static bool take_event(void *context, const trace_event *event) {
    event_list *list = context;
    const report *request = list->request;
    uint64_t time_ns = event->raw->time_ns;
    if (time_ns > list->to_ns)
        return false;
    if (time_ns < list->from_ns || !list->kinds[event->raw->kind]) {
        progress_set((double)time_ns / (double)(request->profile->duration_ns + 1));
        return true;
    }
    list->cut_short = request->limit && list->shown == request->limit;
    if (list->cut_short)
        return false;
    if (!list->shown++) {
        progress_end();
        g_string_printf(list->row, "       seconds  %-*s  depth  kind           function",
                        list->thread_width, "thread");
        terminal_write(request->out, STYLE_BOLD, list->row->str);
        fputc('\n', request->out);
    }
    print_event(list, event);
    return !ferror(request->out);
}

static int print(const report *request) {
    g_autoptr(GString) row = g_string_new(NULL);
    event_list list = {.request = request, .to_ns = UINT64_MAX, .row = row};
    if (!duration_option("--from", request->from, &list.from_ns) ||
        !duration_option("--to", request->to, &list.to_ns) ||
        !parse_kinds(request->kinds, list.kinds))
        return EXIT_USAGE;
    if (list.from_ns > list.to_ns)
        return cli_usage_error("--from %s is later than --to %s", request->from, request->to);
    if (request->sort)
        return cli_usage_error("events are in order of time; 'vmscope query' can sort them");

    g_auto(GStrv) threads = list.threads = label_threads(request->profile, &list.thread_width);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    if (!trace_walk(request->profile, &input_filter, take_event, &list, warnings, &error))
        return cli_fail("%s", error->message);
    for (guint i = 0; i < warnings->len; i++)
        cli_warn("warning: %s", (const char *)warnings->pdata[i]);
    if (!list.shown)
        report_say(request, "No event matches.");
    if (list.cut_short)
        report_hint(request,
                    "More follow; --limit 0 shows all, and --from, --to and --kind choose.");
    return EXIT_SUCCESS;
}

const view events_view = {
    "events", "The trace, event by event", print,
    100,      .needs = VMS_RECORD_TRACE,   .takes = TAKES_MOMENTS | TAKES_KIND};
