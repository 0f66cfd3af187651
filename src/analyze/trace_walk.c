#include "analyze/trace_walk.h"

#include <inttypes.h>

/* --region and --focus are each a gate, which a matching frame opens. An event is kept only while
 * both are open. */
enum { GATE_REGION, GATE_FOCUS, GATES };

typedef struct known_function {
    trace_function shown;
    char stand_in[24]; /* The name that the model gives a function with none. */
    bool hidden;
    bool opens[GATES];
} known_function;

typedef struct thread_state {
    GPtrArray *frames;
    uint32_t process;          /* The id of its process in the vms_reader. */
    uint32_t opened_at[GATES]; /* The raw depth of the frame that opened the gate, or 0. */
} thread_state;

typedef struct walk_state {
    const vms_reader *reader;
    const char *patterns[GATES];
    GHashTable *in_tree; /* With hide_library: the functions that are still in the model's tree. */
    vms_map thread_numbers;
    vms_map function_of_id;
    GPtrArray *functions;
    thread_state *threads;
    uint32_t thread_count;
    const model_filter *filter;
    bool is_in_stretch;
    bool (*each)(void *context, const trace_event *event);
    void *context;
} walk_state;

static char *identity(vms_kind kind, const char *name, const char *file, uint32_t line) {
    return g_strdup_printf("%d %u %s\n%s", kind, line, name, file ? file : "");
}

static GHashTable *functions_in_tree(const model *profile) {
    GHashTable *set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const model_function *function = profile->functions;
         function < profile->functions + profile->function_count; function++)
        if (function->in_tree)
            g_hash_table_add(
                set, identity(function->kind, function->name, function->file, function->line));
    return set;
}

static const known_function *function_of(walk_state *walk, const vms_event *event) {
    uint64_t found = vms_map_get(&walk->function_of_id, event->process + 1, event->fn);
    if (found)
        return (const known_function *)(uintptr_t)found;
    vms_fn_info info = vms_reader_fn(walk->reader, event->process, event->fn);
    known_function *function = g_new0(known_function, 1);
    g_snprintf(function->stand_in, sizeof function->stand_in, "(unnamed %u)", event->fn);
    if (!info.name)
        info.name = info.file ? "(unnamed)" : function->stand_in;
    if (walk->in_tree) {
        g_autofree char *key = identity(info.kind, info.name, info.file, info.line);
        function->hidden = !g_hash_table_contains(walk->in_tree, key);
    }
    function->shown = (trace_function){info, walk->functions->len};
    for (int gate = 0; gate < GATES; gate++)
        function->opens[gate] =
            walk->patterns[gate] && (gate != GATE_REGION || info.kind == VMS_KIND_REGION) &&
            vms__function_matches(walk->patterns[gate], info.name, info.file, info.line);
    g_ptr_array_add(walk->functions, function);
    if (!vms_map_put(&walk->function_of_id, event->process + 1, event->fn, (uintptr_t)function))
        g_error("out of memory");
    return function;
}

/* Returns whether the event lies inside every gate. The frame that opens one lies inside it. */
static bool pass_gates(walk_state *walk, thread_state *thread, const vms_event *event) {
    bool inside = true;
    for (int gate = 0; gate < GATES && inside; gate++) {
        uint32_t *opened_at = &thread->opened_at[gate];
        if (!walk->patterns[gate])
            continue;
        if (!*opened_at && trace_pushes(event->kind) && function_of(walk, event)->opens[gate])
            *opened_at = event->depth;
        inside = *opened_at;
        if (trace_pops(event->kind) && *opened_at == event->depth)
            *opened_at = 0;
    }
    return inside;
}

/* Frames that are open at an end of the stretch reenter or leave there, so that all are paired. */
static bool cross_edge(walk_state *walk, vms_event_kind kind, uint64_t time_ns) {
    for (uint32_t thread = 0; thread < walk->thread_count; thread++) {
        const thread_state *state = &walk->threads[thread];
        for (guint i = 0; i < state->frames->len; i++) {
            guint depth = kind == VMS_EVENT_REENTER ? i + 1 : state->frames->len - i;
            vms_event raw = {
                .time_ns = time_ns, .kind = kind, .process = state->process, .depth = depth};
            trace_event made = {walk->reader, &raw, state->frames->pdata[depth - 1], thread, depth};
            if (!walk->each(walk->context, &made))
                return false;
        }
    }
    return true;
}

/* False once the walk is over. */
static bool follow_stretch(walk_state *walk, uint64_t time_ns) {
    const model_filter *filter = walk->filter;
    if (!walk->is_in_stretch && time_ns >= filter->from_ns) {
        walk->is_in_stretch = true;
        if (!cross_edge(walk, VMS_EVENT_REENTER, filter->from_ns))
            return false;
    }
    if (!filter->to_ns || time_ns < filter->to_ns)
        return true;
    cross_edge(walk, VMS_EVENT_LEAVE, filter->to_ns);
    return false;
}

static bool filter_event(void *context, const vms_event *event) {
    walk_state *walk = context;
    if (!follow_stretch(walk, event->time_ns))
        return false;
    uint64_t number = vms_map_get(&walk->thread_numbers, event->process + 1, event->thread);
    if (!number)
        return true;
    thread_state *thread = &walk->threads[number - 1];
    if (!pass_gates(walk, thread, event) && event->kind != VMS_EVENT_GAP &&
        event->kind != VMS_EVENT_STOP)
        return true;

    GPtrArray *frames = thread->frames;
    if (trace_pushes(event->kind) || trace_pops(event->kind)) {
        const known_function *function = function_of(walk, event);
        if (function->hidden)
            return true;
        if (trace_pushes(event->kind))
            g_ptr_array_add(frames, (void *)&function->shown);
    }
    trace_event kept = {walk->reader, event, NULL, (uint32_t)number - 1, frames->len};
    if (event->fn && (event->kind == VMS_EVENT_JIT || event->kind == VMS_EVENT_SAMPLE))
        kept.function = &function_of(walk, event)->shown;
    else if (frames->len)
        kept.function = frames->pdata[frames->len - 1];
    if (trace_pops(event->kind))
        g_ptr_array_remove_index(frames, frames->len - 1);
    return !walk->is_in_stretch || walk->each(walk->context, &kept);
}

/* A thread that the filters dropped is not in the model, and so gets no number. */
static void number_threads(walk_state *walk, const model *profile, GPtrArray *warnings) {
    g_autoptr(GHashTable) process_of_stream = g_hash_table_new(g_int64_hash, g_int64_equal);
    const vms_process_info *process;
    for (uint32_t i = 0; (process = vms_reader_process(walk->reader, i)); i++) {
        g_hash_table_insert(process_of_stream, (void *)&process->stream, GUINT_TO_POINTER(i + 1));
        if (process->missing_ring)
            g_ptr_array_add(warnings,
                            g_strdup_printf("the trace of process %" PRIu64 " is in %s, which is "
                                            "not beside the profile, or holds none of it",
                                            process->pid, process->missing_ring));
    }
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const model_thread *thread = &profile->threads[i];
        guint key = GPOINTER_TO_UINT(
            g_hash_table_lookup(process_of_stream, &profile->processes[thread->process].stream));
        if (key && !vms_map_put(&walk->thread_numbers, key, thread->local_id, i + 1))
            g_error("out of memory");
        walk->threads[i] = (thread_state){.frames = g_ptr_array_new(), .process = key - 1};
    }
}

static bool reader_failed(GError **error) {
    g_set_error_literal(error, MODEL_ERROR, MODEL_ERROR_FILE, vms_error());
    return false;
}

bool trace_walk(const model *profile, const model_filter *filter,
                bool (*each)(void *context, const trace_event *event), void *context,
                GPtrArray *warnings, GError **error) {
    vms_reader *reader;
    if (vms_reader_open(profile->path, &reader) != VMS_OK)
        return reader_failed(error);
    g_autoptr(GHashTable) in_tree = filter->hide_library ? functions_in_tree(profile) : NULL;
    g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(g_free);
    g_autofree thread_state *threads = g_new0(thread_state, profile->thread_count);
    walk_state walk = {.reader = reader,
                       .patterns = {[GATE_REGION] = filter->region, [GATE_FOCUS] = filter->focus},
                       .in_tree = in_tree,
                       .functions = functions,
                       .threads = threads,
                       .thread_count = profile->thread_count,
                       .filter = filter,
                       .each = each,
                       .context = context};
    number_threads(&walk, profile, warnings);
    if (filter->states)
        g_ptr_array_add(warnings,
                        g_strdup("events have no state, so --state does not choose them"));
    bool complete =
        vms_reader_events(reader, filter_event, &walk) == VMS_OK || reader_failed(error);

    for (uint32_t i = 0; i < profile->thread_count; i++)
        g_ptr_array_unref(threads[i].frames);
    vms_map_clear(&walk.thread_numbers);
    vms_map_clear(&walk.function_of_id);
    vms_reader_close(reader);
    return complete;
}
