/* What Python's pstats loads: one dictionary in the format of its marshal module.
 *
 *   (file, line, name): (outermost calls, calls, self seconds, total seconds, callers)
 *   callers: {(file, line, name): (calls, outermost calls, self seconds, total seconds)} */
#include <string.h>

#include "export/call_graph.h"
#include "export/labels.h"
#include "read/text.h"

enum {
    MARSHAL_DICTIONARY = '{',
    MARSHAL_END = '0',
    MARSHAL_TUPLE = '(',
    MARSHAL_TEXT = 'u',
    MARSHAL_SMALL_INTEGER = 'i',
    MARSHAL_INTEGER = 'l',
    MARSHAL_FLOAT = 'g',
    MARSHAL_DIGIT_BITS = 15
};

static void put_bytes(GString *out, uint64_t value, int size) {
    for (int i = 0; i < size; i++)
        g_string_append_c(out, (char)(value >> (8 * i)));
}

static void put_head(GString *out, char type, uint32_t number) {
    g_string_append_c(out, type);
    put_bytes(out, number, 4);
}

static void put_integer(GString *out, uint64_t value) {
    if (value <= INT32_MAX) {
        put_head(out, MARSHAL_SMALL_INTEGER, (uint32_t)value);
        return;
    }
    put_head(out, MARSHAL_INTEGER, (g_bit_storage(value) - 1) / MARSHAL_DIGIT_BITS + 1);
    for (; value; value >>= MARSHAL_DIGIT_BITS)
        put_bytes(out, value & ((1U << MARSHAL_DIGIT_BITS) - 1), 2);
}

static void put_seconds(GString *out, uint64_t ns) {
    union {
        double seconds;
        uint64_t bits;
    } value = {(double)ns / 1e9};
    g_string_append_c(out, MARSHAL_FLOAT);
    put_bytes(out, value.bits, 8);
}

static void put_text(GString *out, const char *text) {
    put_head(out, MARSHAL_TEXT, (uint32_t)strlen(text));
    g_string_append(out, text);
}

/* The keys of all functions, in one block of memory, because edges ask for them in no order. */
typedef struct function_keys {
    GString *bytes;
    gsize *starts; /* By function, and then the end of the last. */
} function_keys;

static void free_key(void *key) { g_string_free(key, TRUE); }

/* Each function's key, ready to write. A key has a place, so a name needs its label only where two
 * functions agree in both. The file "~" is how pstats knows a built-in. */
static function_keys keys_of(const model *profile) {
    function_keys keys = {g_string_new(NULL), g_new0(gsize, profile->function_count + 1)};
    g_autoptr(GHashTable) taken =
        g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, free_key, NULL);
    g_auto(GStrv) labels = NULL;
    for (uint32_t id = 0; id < profile->function_count; id++) {
        const model_function *function = &profile->functions[id];
        g_autofree char *file = text_line(function->file ? function->file : "~");
        g_autofree char *name = text_line(function->name);
        GString *key = g_string_new(NULL);
        put_head(key, MARSHAL_TUPLE, 3);
        put_text(key, file);
        put_integer(key, function->line);
        gsize place_size = key->len;
        put_text(key, name);
        if (g_hash_table_contains(taken, key)) {
            labels = labels ? labels : export_labels(profile);
            put_text(g_string_truncate(key, place_size), labels[id]);
        }
        keys.starts[id + 1] = g_string_append_len(keys.bytes, key->str, (gssize)key->len)->len;
        if (function->in_tree)
            g_hash_table_add(taken, key);
        else
            free_key(key);
    }
    return keys;
}

static void put_key(GString *out, const function_keys *keys, uint32_t function) {
    const gsize *start = &keys->starts[function];
    g_string_append_len(out, keys->bytes->str + start[0], (gssize)(start[1] - start[0]));
}

static void put_entry(GString *out, const function_keys *keys, call_graph *graph,
                      uint32_t function) {
    g_autoptr(GString) callers = g_string_new(NULL);
    uint64_t calls = 0;
    uint64_t outermost_calls = 0;
    uint32_t count;
    const call_graph_edge *edges = call_graph_edges(graph, function, &count);
    for (uint32_t i = 0; i < count; i++)
        __builtin_prefetch(keys->bytes->str + keys->starts[edges[i].caller]);
    for (const call_graph_edge *edge = edges; count--; edge++) {
        calls += edge->calls;
        outermost_calls += edge->outermost_calls;
        if (edge->caller == MODEL_FN_THREAD)
            continue;
        put_key(callers, keys, edge->caller);
        put_head(callers, MARSHAL_TUPLE, 4);
        put_integer(callers, edge->calls);
        put_integer(callers, edge->outermost_calls);
        put_seconds(callers, edge->self);
        put_seconds(callers, edge->totals[0]);
    }
    const model_metric *time = &graph->profile->metrics[graph->metrics[0]];
    uint64_t self = time->function_self[function];
    put_key(out, keys, function);
    put_head(out, MARSHAL_TUPLE, 5);
    put_integer(out, outermost_calls);
    put_integer(out, calls);
    put_seconds(out, self);
    put_seconds(out, function == MODEL_FN_THREAD ? self : time->function_total[function]);
    g_string_append_c(out, MARSHAL_DICTIONARY);
    g_string_append_len(out, callers->str, (gssize)callers->len);
    g_string_append_c(out, MARSHAL_END);
}

static bool write_pstats(const export_job *job, GError **error G_GNUC_UNUSED) {
    const model *profile = job->profile;
    function_keys keys = keys_of(profile);
    g_autoptr(GString) entry = g_string_new(NULL);
    call_graph graph = call_graph_begin(profile, &job->metric, 1, BY_CALLEE);
    fputc(MARSHAL_DICTIONARY, job->out);
    for (uint32_t function = 0; function < profile->function_count; function++) {
        /* pstats refuses an empty dictionary, so (thread) is always there. */
        if (function == MODEL_FN_PROFILER ||
            (!profile->functions[function].in_tree && function != MODEL_FN_THREAD))
            continue;
        put_entry(g_string_truncate(entry, 0), &keys, &graph, function);
        fwrite(entry->str, 1, entry->len, job->out);
        job->progress((double)function / profile->function_count);
    }
    fputc(MARSHAL_END, job->out);
    call_graph_end(&graph);
    g_string_free(keys.bytes, TRUE);
    g_free(keys.starts);
    if (!profile->metrics[METRIC_CALLS].available)
        export_notice(job, "calls were not recorded, and pstats needs a count: each one is 0");
    return true;
}

const export_format pstats_format = {.name = "pstats",
                                     .summary = "for Python's pstats and SnakeViz; times only",
                                     .suffixes = {".pstats", ".prof"},
                                     .metrics = HOLDS_TIMES,
                                     .binary = true,
                                     .write = write_pstats};
