#include <stdlib.h>
#include <string.h>

#include "analyze/instability.h"
#include "cli/views/jit_events.h"
#include "cli/views/jit_trouble.h"

enum { REMARKS_PER_FUNCTION = 3, MOST_REASONS = 8 };

/* Kinds of event that the view names if the runtime cannot see them, because their absence would be
 * taken for good news. */
enum {
    CENTRAL_KINDS = MODEL_JIT_DEOPTS | VMS_JIT_BIT(VMS_JIT_ABORT) | VMS_JIT_BIT(VMS_JIT_COMPILED)
};

enum { INTERPRETED, COMPILED, IN_C, COLLECTING, COMPILING, ABORTS, EXITS, SPECIALISED, GENERIC };

/* Which sum a tier's time goes to, or -1. */
static int sum_of_tier(const model_tier *tier) {
    static const int sums[] = {[EXECUTION_UNKNOWN] = -1,
                               [EXECUTION_INTERPRETED] = INTERPRETED,
                               [EXECUTION_SPECIALISED] = INTERPRETED,
                               [EXECUTION_COMPILED] = COMPILED,
                               [EXECUTION_NATIVE] = IN_C};
    return sums[tier->execution];
}

static int sum_of_event(vms_jit_kind kind) {
    switch (kind) {
    case VMS_JIT_ABORT:
        return ABORTS;
    case VMS_JIT_DEOPT_ONE:
    case VMS_JIT_DEOPT_ALL:
        return EXITS;
    case VMS_JIT_SPECIALISED:
        return SPECIALISED;
    case VMS_JIT_GENERIC:
        return GENERIC;
    default:
        return -1;
    }
}

static void add(subtotals *functions, double *totals, uint32_t function, int sum, double amount) {
    subtotal *row = subtotals_at(functions, (subtotal_key){.function = function});
    if (sum >= 0) {
        row->sums[sum] += amount;
        totals[sum] += amount;
    }
}

static int sum_of_callee(const model_function *callee) {
    if (callee->kind == VMS_KIND_NATIVE)
        return IN_C;
    if (callee->kind != VMS_KIND_PHASE)
        return -1;
    return strcmp(callee->name, "(gc)") == 0        ? COLLECTING
           : strcmp(callee->name, "(compile)") == 0 ? COMPILING
                                                    : -1;
}

/* Gives the time of native code, the collector and the compiler to the script that set them off. */
static void add_callees(const model *profile, subtotals *functions, double *totals) {
    uint32_t *scripts = g_new(uint32_t, profile->node_count);
    for (uint32_t id = 0; id < profile->node_count; id++) {
        const model_node *node = &profile->nodes[id];
        const model_function *function = &profile->functions[node->function];
        scripts[id] = function->kind == VMS_KIND_SCRIPT ? node->function
                      : node->parent == MODEL_NONE      ? MODEL_NONE
                                                        : scripts[node->parent];
        double time = (double)profile->metrics[METRIC_WALL].node_self[id];
        int sum = time > 0 ? sum_of_callee(function) : -1;
        if (sum >= 0 && scripts[id] != MODEL_NONE)
            add(functions, totals, scripts[id], sum, time);
        else if (sum >= 0)
            totals[sum] += time;
    }
    g_free(scripts);
}

static void add_up(const model *profile, const subtotals *events, subtotals *functions,
                   double *totals) {
    for (uint32_t id = 0; id < profile->function_count; id++)
        if (profile->functions[id].kind == VMS_KIND_SCRIPT &&
            profile->metrics[METRIC_WALL].function_self[id])
            add(functions, totals, id, -1, 0);
    for (const model_tier *each = profile->tiers; each < profile->tiers + profile->tier_count;
         each++) {
        vms_kind kind = profile->functions[each->function].kind;
        if (kind == VMS_KIND_SCRIPT)
            add(functions, totals, each->function, sum_of_tier(each), (double)each->self_ns);
    }
    add_callees(profile, functions, totals);
    /* A compiler with a thread of its own runs under no script. */
    bool phase_is_placed = false;
    EACH_SUBTOTAL(row, functions) {
        phase_is_placed |= row->sums[COMPILING] > 0;
    }
    if (!phase_is_placed)
        totals[COMPILING] = 0;
    EACH_SUBTOTAL(row, events) {
        vms_jit_kind kind = row->key.kind;
        add(functions, totals, row->key.function, sum_of_event(kind), row->sums[EVENT_COUNT]);
        if (!phase_is_placed && (kind == VMS_JIT_ABORT || kind == VMS_JIT_COMPILED))
            add(functions, totals, row->key.function, COMPILING, row->sums[EVENT_TIME]);
    }
}

/* How well a kind of event explains why code is not compiled. Lower is better, and -1 explains
 * nothing. */
static int rank_of(const subtotal *event) {
    static const vms_jit_kind kinds[] = {VMS_JIT_ABORT,     VMS_JIT_BLACKLISTED, VMS_JIT_COMPILED,
                                         VMS_JIT_DEOPT_ALL, VMS_JIT_DEOPT_ONE,   VMS_JIT_TRAP,
                                         VMS_JIT_GENERIC};
    /* A compilation has a cause only if something cut it short. */
    if (event->key.kind == VMS_JIT_COMPILED && event->key.cause_function == MODEL_NONE)
        return -1;
    for (int rank = 0; rank < (int)G_N_ELEMENTS(kinds); rank++)
        if (kinds[rank] == event->key.kind)
            return rank;
    return -1;
}

static int better_explanation_first(const void *left, const void *right) {
    return rank_of(*(subtotal *const *)left) - rank_of(*(subtotal *const *)right);
}

/* For each function, the events that concern it or that it caused, as a GPtrArray. */
static GHashTable *index_obstacles(const subtotals *events) {
    GHashTable *index = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    EACH_SUBTOTAL(row, events) {
        const uint32_t concerned[] = {row->key.function, row->key.cause_function};
        for (int i = 0; rank_of(row) >= 0 && i < (concerned[0] == concerned[1] ? 1 : 2); i++) {
            GPtrArray *list = g_hash_table_lookup(index, GUINT_TO_POINTER(concerned[i]));
            if (!list)
                g_hash_table_insert(index, GUINT_TO_POINTER(concerned[i]),
                                    list = g_ptr_array_new());
            g_ptr_array_add(list, row);
        }
    }
    return index;
}

static void remark_on(text_table *table, const model *profile, uint32_t function,
                      const subtotal *event) {
    const subtotal_key *key = &event->key;
    bool own = key->function == function;
    uint32_t line = own ? key->line : key->cause_line;
    g_autofree char *count = phrase_jit_events(profile, key->kind, event->sums[EVENT_COUNT]);
    g_autofree char *other =
        own ? phrase_cause(profile, event) : phrase_function(profile, key->function, key->line);
    g_autoptr(GString) text = g_string_new(NULL);
    if (line)
        g_string_printf(text, "line %u: ", line);
    g_string_append(text, count);
    if (!own)
        g_string_append_printf(text, " of %s", other);
    if (key->text)
        g_string_append_printf(text, ": %s", key->text);
    if (own && other)
        g_string_append_printf(text, ", in %s", other);
    table_remark(table, "%s", text->str);
}

static void explain(text_table *table, const model *profile, uint32_t function, GPtrArray *events) {
    g_ptr_array_sort(events, better_explanation_first);
    guint shown = 0;
    for (guint i = 0; i < events->len && shown < REMARKS_PER_FUNCTION; i++) {
        const subtotal *event = events->pdata[i];
        const subtotal *later = i + 1 < events->len ? events->pdata[i + 1] : NULL;
        /* The last remark goes to the next kind of event, if there is one. */
        if (shown == REMARKS_PER_FUNCTION - 1 && later &&
            rank_of(event) == rank_of(events->pdata[0]) &&
            rank_of(event) != rank_of(events->pdata[events->len - 1]))
            continue;
        remark_on(table, profile, function, event);
        shown++;
    }
}

static text_table *function_table(const model *profile, const subtotals *functions,
                                  const double *totals, const subtotals *events) {
    static const struct {
        const char *name;
        column_format format;
        unsigned flags;
    } columns[] = {[INTERPRETED] = {"interp", COLUMN_TIME, 0},
                   [COMPILED] = {"compiled", COLUMN_TIME, 0},
                   [IN_C] = {"native", COLUMN_TIME, COLUMN_OPTIONAL},
                   [COLLECTING] = {"gc", COLUMN_TIME, COLUMN_OPTIONAL},
                   [COMPILING] = {"compiling", COLUMN_TIME, COLUMN_OPTIONAL},
                   [ABORTS] = {"aborts", COLUMN_COUNT, 0},
                   [EXITS] = {"exits", COLUMN_COUNT, COLUMN_OPTIONAL},
                   [SPECIALISED] = {"specialised", COLUMN_COUNT, COLUMN_OPTIONAL},
                   [GENERIC] = {"generic", COLUMN_COUNT, 0}};
    text_table *table = table_new();
    table_column(table, "self", COLUMN_TIME, totals[INTERPRETED] > 0 ? COLUMN_OPTIONAL : 0);
    for (int i = 0; i < SUBTOTAL_SUMS; i++)
        table_column(
            table, i == EXITS && !instability_has_side_exits(profile) ? "deopts" : columns[i].name,
            columns[i].format, columns[i].flags | COLUMN_IF_KNOWN);
    columns_function(table);
    g_autoptr(GHashTable) obstacles = index_obstacles(events);
    EACH_SUBTOTAL(row, functions) {
        uint32_t function = row->key.function;
        cell_time(table, profile, (double)profile->metrics[METRIC_WALL].function_self[function]);
        for (int i = 0; i < SUBTOTAL_SUMS; i++)
            table_number(table, totals[i] > 0 ? row->sums[i] : TABLE_UNAVAILABLE);
        cells_function(table, profile, function, 0);
        GPtrArray *own = g_hash_table_lookup(obstacles, GUINT_TO_POINTER(function));
        if (own)
            explain(table, profile, function, own);
    }
    table_sort(table, "aborts");
    if (!profile->metrics[METRIC_WALL].distorted)
        table_sort(table, "self");
    return table;
}

static text_table *event_table(void) {
    text_table *table = table_new();
    table_column(table, "count", COLUMN_COUNT, 0);
    table_column(table, "time", COLUMN_TIME, COLUMN_IF_KNOWN);
    return table;
}

static void cells_event(text_table *table, const subtotal *row) {
    table_number(table, row->sums[EVENT_COUNT]);
    table_number(table, row->sums[EVENT_TIME] > 0 ? row->sums[EVENT_TIME] : TABLE_UNAVAILABLE);
}

static text_table *reason_table(const subtotals *events, bool has_side_exits) {
    g_auto(subtotals) reasons = subtotals_new();
    EACH_SUBTOTAL(event, events) {
        if (rank_of(event) < 0 || !event->key.text ||
            (has_side_exits && event->key.kind == VMS_JIT_DEOPT_ONE))
            continue;
        subtotal *row = subtotals_at(
            &reasons, (subtotal_key){.kind = event->key.kind, .text = event->key.text});
        row->sums[EVENT_COUNT] += event->sums[EVENT_COUNT];
        row->sums[EVENT_TIME] += event->sums[EVENT_TIME];
    }
    text_table *table = event_table();
    table_column(table, "kind", COLUMN_TEXT, 0);
    table_column(table, "reason", COLUMN_TEXT, 0);
    EACH_SUBTOTAL(row, &reasons) {
        cells_event(table, row);
        table_text(table, model_jit_kind_name(row->key.kind));
        table_text(table, row->key.text);
    }
    return table;
}

static text_table *compilation_table(const model *profile) {
    g_auto(subtotals) tiers = subtotals_new();
    for (uint32_t i = 0; i < profile->jit_event_count; i++) {
        const model_jit_event *event = &profile->jit_events[i];
        if (event->kind != VMS_JIT_COMPILED || !event->tier)
            continue;
        subtotal *row = subtotals_at(&tiers, (subtotal_key){.text = event->tier});
        row->sums[EVENT_COUNT] += (double)event->count;
        row->sums[EVENT_TIME] += (double)event->time_ns;
    }
    text_table *table = event_table();
    table_column(table, "tier", COLUMN_TEXT, 0);
    EACH_SUBTOTAL(row, &tiers) {
        cells_event(table, row);
        table_text(table, row->key.text);
    }
    return table;
}

static void append_share(GString *caption, const model *profile, double time, const char *name) {
    if (time > 0)
        g_string_append_printf(caption, "%s%.0f%% %s", caption->len ? ", " : "Wall time: ",
                               100 * share_of(time, (double)profile->metrics[METRIC_WALL].sum),
                               name);
}

static char *overview(const model *profile, const double *totals) {
    GString *caption = g_string_new(NULL);
    append_share(caption, profile, totals[INTERPRETED], "interpreted");
    append_share(caption, profile, totals[COMPILED], "compiled");
    append_share(caption, profile, totals[IN_C], "native");
    for (const model_phase *phase = profile->phases; phase < profile->phases + profile->phase_count;
         phase++)
        if (phase->parent == MODEL_NONE && phase->function != MODEL_FN_PROFILER)
            append_share(caption, profile, (double)phase->total_ns,
                         profile->functions[phase->function].name);
    g_autofree char *events = phrase_all_jit_events(profile);
    g_string_append_printf(caption, "%s%s.", caption->len ? ". " : "",
                           events ? events
                           : profile->unseen_jit == MODEL_JIT_KINDS
                               ? "The optimiser's events are not available"
                               : "The optimiser reported no events");
    return g_string_free(caption, FALSE);
}

static int print(const report *request) {
    const model *profile = request->profile;
    g_auto(subtotals) events = jit_events_by_place(profile);
    g_auto(subtotals) functions = subtotals_new();
    double totals[SUBTOTAL_SUMS] = {0};
    add_up(profile, &events, &functions, totals);

    jit_print_trouble(request, totals[COMPILING]);
    g_autoptr(text_table) table = function_table(profile, &functions, totals, &events);
    g_autofree char *caption = overview(profile, totals);
    /* A VM that deoptimises compiles whatever is hot, so what it interprets says little. */
    bool has_side_exits = instability_has_side_exits(profile);
    int status = report_table(request, table, caption, has_side_exits ? "interp" : "self");
    g_autoptr(text_table) reasons = reason_table(&events, has_side_exits);
    report brief = *request;
    brief.limit = MIN(request->limit, MOST_REASONS);
    if (status != EXIT_SUCCESS)
        return status;
    report_side_table(&brief, reasons, "Reasons, over all functions:", "count");
    g_autoptr(text_table) tiers = compilation_table(profile);
    report_side_table(&brief, tiers, "Compilations, by tier:", "time");
    report_unseen_jit_events(request, CENTRAL_KINDS);
    return status;
}

const view jit_view = {"jit",
                       "Hot interpreted code, and what stopped the compiler",
                       print,
                       12,
                       .shows_times = true,
                       .needs = VMS_RECORD_JIT};
