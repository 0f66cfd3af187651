#include "cli/views/origins.h"

#include "analyze/heap.h"
#include "read/rows.h"

enum { MOST_TYPES_OF_A_LINE = 3 };

subtotal *origin_row(subtotals *origins, const report *request, uint32_t function, uint32_t line,
                     const char *type) {
    return subtotals_at(origins,
                        (subtotal_key){.function = request->grouping == BY_TYPE ? 0 : function,
                                       .line = request->grouping == BY_LINE ? line : 0,
                                       .text = request->grouping == BY_FUNCTION ? NULL : type});
}

subtotal *origin_row_of_live(subtotals *origins, const report *request, const model_live *entry) {
    if (request->only_mutable && entry->mutability != MODEL_MUTABLE)
        return NULL;
    subtotal *row = origin_row(origins, request, entry->function, entry->line, entry->type);
    row->estimated |= request->profile->censuses[entry->census].estimated;
    return row;
}

bool origins_lack_mutability(const report *request) {
    bool lacking = request->only_mutable && !(request->profile->host_flags & VMS_HOST_MUTABILITY);
    if (lacking)
        report_say(request, "Unavailable: this runtime does not say which objects are mutable.");
    return lacking;
}

void columns_origin(text_table *table, const report *request) {
    if (request->grouping != BY_FUNCTION)
        table_column(table, "type", COLUMN_TEXT, 0);
    if (request->grouping != BY_TYPE)
        columns_function(table);
}

static void cells_origin(text_table *table, const report *request, const subtotal *row) {
    if (request->grouping != BY_FUNCTION)
        table_text(table, row->key.text);
    if (request->grouping != BY_TYPE)
        cells_function(table, request->profile, row->key.function, row->key.line);
}

void cells_objects(text_table *table, const subtotal *row, const subtotal *total) {
    table_number(table, share_of(row->sums[ORIGIN_BYTES], total->sums[ORIGIN_BYTES]));
    cell_estimate(table, row->sums[ORIGIN_BYTES], row->estimated);
    cell_estimate(table, row->sums[ORIGIN_COUNT], row->estimated);
}

void origins_add(subtotal *to, const subtotal *from) {
    for (int i = 0; i < SUBTOTAL_SUMS; i++)
        to->sums[i] += from->sums[i];
    to->estimated |= from->estimated;
}

subtotal origins_total(const subtotals *origins) {
    subtotal total = {0};
    EACH_SUBTOTAL(row, origins)
        origins_add(&total, row);
    return total;
}

static int by_line_then_size(const void *left, const void *right, void *unused G_GNUC_UNUSED) {
    const subtotal *a = *(subtotal *const *)left, *b = *(subtotal *const *)right;
    int order = order_of(a->key.function, b->key.function);
    order = order ? order : order_of(a->key.line, b->key.line);
    double a_bytes = a->sums[ORIGIN_BYTES], b_bytes = b->sums[ORIGIN_BYTES];
    return order ? order : (a_bytes < b_bytes) - (a_bytes > b_bytes);
}

/* The sums of the rows from `first` that share its line. `next` is the row after them. */
static subtotal rest_of_line(subtotal *first, size_t *types) {
    subtotal sum = {.key = first->key, .next = first};
    for (*types = 0; sum.next && sum.next->key.function == first->key.function &&
                     sum.next->key.line == first->key.line;
         sum.next = sum.next->next, ++*types)
        origins_add(&sum, sum.next);
    return sum;
}

static void add_type(text_table *table, const char *type) {
    table_textf(table, "  %s", type);
    table_blank(table);
    table_blank(table);
}

/* `largest` is the first of the rows that `sum` adds up. */
static void add_holder(text_table *table, const report *request, const subtotal *largest,
                       const subtotal *sum) {
    const subtotal_key *key = &largest->key;
    const char *chain =
        request->grouping != BY_TYPE && sum->sums[ORIGIN_BYTES] > 0
            ? heap_main_holder(request->profile, key->function, key->line, key->text)
            : NULL;
    if (chain)
        table_remark(table, "held by %s", chain);
}

void origins_fill(text_table *table, const report *request, subtotals *origins, bool shows_holders,
                  void (*add_figures)(text_table *table, const subtotal *row,
                                      const subtotal *total)) {
    subtotal total = origins_total(origins);
    if (request->grouping == BY_LINE)
        subtotals_order(origins, by_line_then_size, NULL);
    for (subtotal *row = subtotals_first(origins), line; row; row = line.next) {
        size_t types = 1;
        line = request->grouping == BY_LINE ? rest_of_line(row, &types) : *row;
        g_autofree char *several = types > 1 ? phrase_count((double)types, "type") : NULL;
        line.key.text = several ? several : line.key.text;
        add_figures(table, &line, &total);
        cells_origin(table, request, &line);
        if (shows_holders)
            add_holder(table, request, row, &line);
        for (size_t shown = 0; several && row != line.next; row = row->next, shown++, types--) {
            bool is_rest = request->limit && shown == MOST_TYPES_OF_A_LINE && types > 1;
            subtotal part = is_rest ? rest_of_line(row, &types) : *row;
            g_autofree char *others = is_rest ? phrase_count((double)types, "other") : NULL;
            table_begin_part(table);
            add_figures(table, &part, &total);
            add_type(table, is_rest ? others : row->key.text);
            if (is_rest)
                break;
        }
    }
}

char *phrase_objects(double count, double bytes, bool estimated) {
    g_autofree char *size = text_bytes(bytes);
    g_autofree char *objects = phrase_count(count, "object");
    const char *mark = estimated ? "~" : "";
    return g_strconcat(mark, size, " in ", mark, objects, NULL);
}

char *phrase_census(const model *profile, uint32_t census) {
    g_autofree char *moment = text_duration((double)profile->censuses[census].time_ns);
    return g_strdup_printf("census %u (%s, at %s)", census,
                           model_census_reason_name(profile->censuses[census].reason), moment);
}
