#include "support.h"

#include <glib/gstdio.h>
#include <string.h>

#include "analyze/trace_walk.h"

traced_run run;

int make_folder(void **state G_GNUC_UNUSED) {
    run.folder = g_dir_make_tmp("vmscope trace é XXXXXX", NULL);
    run.path = g_build_filename(run.folder, "profile.vms", NULL);
    run.events = g_array_new(FALSE, FALSE, sizeof(vms_event));
    run.texts = g_string_chunk_new(4096);
    return !run.folder;
}

int remove_folder(void **state G_GNUC_UNUSED) {
    vms_thread_end(run.thread);
    vms_stop(run.recording);
    vms_release(run.recording);
    vms_reader_close(run.reader);
    g_autoptr(GDir) folder = g_dir_open(run.folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(run.folder, name, NULL);
        g_remove(path);
    }
    int failed = g_rmdir(run.folder);
    g_free(run.folder);
    g_free(run.path);
    g_array_unref(run.events);
    g_string_chunk_free(run.texts);
    run = (traced_run){0};
    return failed;
}

void start_tracing(const char *option, ...) {
    vms_options *options = vms_options_new();
    assert_int_equal(vms_options_set(options, "output", run.path), VMS_OK);
    assert_int_equal(vms_options_set(options, "record", "trace"), VMS_OK);
    va_list rest;
    va_start(rest, option);
    for (; option; option = va_arg(rest, const char *))
        assert_int_equal(vms_options_set(options, option, va_arg(rest, const char *)), VMS_OK);
    va_end(rest);
    vms_host host = {.size = sizeof host,
                     .runtime = "Test 1.0",
                     .supported = VMS_RECORD_ALL,
                     .flags = VMS_HOST_TIERS | VMS_HOST_REPLACED};
    assert_int_equal(vms_start(&host, options, &run.recording), VMS_OK);
    vms_options_free(options);
    run.thread = vms_thread_begin(run.recording, "main", 0, NULL);
}

void stop_tracing(void) {
    vms_thread_end(g_steal_pointer(&run.thread));
    assert_int_equal(vms_stop(run.recording), VMS_OK);
    vms_release(g_steal_pointer(&run.recording));
}

typedef struct open_frames {
    vms_map depths;
    vms_map functions;
    uint64_t last_ns;
} open_frames;

static bool keep_event(void *context, const vms_event *event) {
    open_frames *open = context;
    uintptr_t thread = (uintptr_t)(event->process + 1) << 32 | event->thread;
    assert_true(event->time_ns >= open->last_ns);
    open->last_ns = event->time_ns;
    assert_int_equal(event->depth,
                     vms_map_get(&open->depths, thread, 0) + trace_pushes(event->kind));
    if (trace_pushes(event->kind))
        vms_map_put(&open->functions, thread, event->depth, event->fn);
    if (trace_pops(event->kind))
        assert_int_equal(event->fn, vms_map_remove(&open->functions, thread, event->depth));
    vms_map_put(&open->depths, thread, 0, event->depth - trace_pops(event->kind));

    if (!run.with_stretches &&
        (event->kind == VMS_EVENT_RUN_START || event->kind == VMS_EVENT_RUN_END))
        return true;
    vms_event kept = *event;
    kept.text = event->text ? g_string_chunk_insert(run.texts, event->text) : NULL;
    g_array_append_val(run.events, kept);
    return true;
}

void read_events(void) {
    vms_reader_close(run.reader);
    g_array_set_size(run.events, 0);
    open_frames open = {0};
    assert_int_equal(vms_reader_open(run.path, &run.reader), VMS_OK);
    assert_int_equal(vms_reader_events(run.reader, keep_event, &open), VMS_OK);
    assert_int_equal(open.functions.count, 0);
    vms_map_clear(&open.depths);
    vms_map_clear(&open.functions);
}

vms_fn script(const char *name) { return vms_fn_intern(VMS_KIND_SCRIPT, name, "test.vm", 1); }

void call(vms_fn fn) {
    vms_enter(run.thread, fn, VMS_TIER_INTERP, 0);
    vms_exit(run.thread, 0);
}

const vms_event *event_at(guint index) {
    assert_true(index < run.events->len);
    return &g_array_index(run.events, vms_event, index);
}

const char *name_of(const vms_event *event) {
    const char *name = vms_reader_fn(run.reader, event->process, event->fn).name;
    return name ? name : "?";
}

guint count_of(vms_event_kind kind) {
    guint count = 0;
    for (guint i = 0; i < run.events->len; i++)
        count += event_at(i)->kind == kind;
    return count;
}

void assert_story(const char *expected, uint32_t kinds) {
    g_autoptr(GString) story = g_string_new(NULL);
    for (guint i = 0; i < run.events->len; i++) {
        const vms_event *event = event_at(i);
        char detail[VMS_EVENT_DETAIL_SIZE];
        if (kinds && !(kinds >> event->kind & 1))
            continue;
        g_string_append_printf(story, "%s%s", story->len ? "; " : "",
                               vms_event_kind_name(event->kind));
        if (trace_pushes(event->kind) || trace_pops(event->kind))
            g_string_append_printf(story, " %s", name_of(event));
        if (*vms_event_detail(run.reader, event, detail, sizeof detail))
            g_string_append_printf(story, " %s", detail);
    }
    assert_string_equal(story->str, expected);
}

model *load_model(void) {
    model *profile = model_load(run.path, NULL, NULL);
    assert_non_null(profile);
    return profile;
}

uint64_t calls_in_model(const char *name) {
    g_autoptr(model) profile = load_model();
    uint64_t calls = 0;
    for (uint32_t id = 0; id < profile->function_count; id++)
        if (g_str_equal(profile->functions[id].name, name))
            calls += profile->metrics[METRIC_CALLS].function_self[id];
    return calls;
}

uint64_t losses_about(const char *word) {
    g_autoptr(model) profile = load_model();
    uint64_t count = 0;
    for (uint32_t i = 0; i < profile->loss_count; i++)
        if (strstr(profile->losses[i].what, word))
            count += profile->losses[i].count;
    return count;
}
