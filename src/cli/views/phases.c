#include "cli/views/cells.h"

enum { DEEPEST_INDENT = 20 };

static int cheaper_first(const void *left, const void *right, void *phases) {
    uint64_t a = ((model_phase *)phases)[*(const uint32_t *)left].total_ns;
    uint64_t b = ((model_phase *)phases)[*(const uint32_t *)right].total_ns;
    return (a > b) - (a < b);
}

static void add_row(text_table *table, const model *profile, const model_phase *phase, int depth) {
    const model_function *function = &profile->functions[phase->function];
    bool is_rough =
        function->estimated || function->distorted || profile->metrics[METRIC_WALL].estimated;
    table_number(table, model_share(&profile->metrics[METRIC_WALL], phase->total_ns));
    cell_estimate(table, (double)phase->total_ns, is_rough);
    cell_estimate(table, (double)phase->self_ns, is_rough);
    table_number(table, figure_of(phase->count));
    table_textf(table, "%*s%s", 2 * MIN(depth, DEEPEST_INDENT), "", function->name);
}

static int print(const report *request) {
    const model *profile = request->profile;
    g_autoptr(text_table) table = table_new();
    table_column(table, "total%", COLUMN_SHARE, 0);
    table_column(table, "total", COLUMN_TIME, 0);
    table_column(table, "self", COLUMN_TIME, 0);
    table_column(table, "count", COLUMN_COUNT, 0);
    table_column(table, "phase", COLUMN_TEXT, 0);

    /* Lists of children, costliest first, since the cheapest are put at the front first. */
    uint32_t count = profile->phase_count;
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < count; i++)
        if (profile->phases[i].function != MODEL_FN_PROFILER)
            g_array_append_val(order, i);
    g_array_sort_with_data(order, cheaper_first, profile->phases);
    g_autofree GSList **children = g_new0(GSList *, count + 1);
    for (guint i = 0; i < order->len; i++) {
        model_phase *phase = &profile->phases[g_array_index(order, uint32_t, i)];
        GSList **siblings = &children[MIN(phase->parent, count)];
        *siblings = g_slist_prepend(*siblings, phase);
    }

    g_autofree int *depths = g_new0(int, count + 1);
    for (GSList *pending = children[count]; pending;) {
        const model_phase *phase = pending->data;
        size_t id = (size_t)(phase - profile->phases);
        depths[id] = phase->parent == MODEL_NONE ? 0 : depths[phase->parent] + 1;
        add_row(table, profile, phase, depths[id]);
        pending = g_slist_concat(children[id], g_slist_delete_link(pending, pending));
    }
    return report_table(request, table, "Wall time in the runtime's own work.", NULL);
}

const view phases_view = {"phases",
                          "The runtime's own work, such as collecting",
                          print,
                          50,
                          .shows_times = true,
                          .shows_service = true,
                          .topics = VMS_RECORD_GC};
