#include "analyze/tally.h"
#include "analyze/capped.h"

enum { COUNT, WEIGHT };

void tally_add(subtotals *sums, tally_key key, uint64_t count, uint64_t weight) {
    subtotal *row = subtotals_at(
        sums, (subtotal_key){.function = key.function, .line = key.line, .text = key.label});
    row->sums[COUNT] += (double)count;
    row->sums[WEIGHT] += (double)weight;
}

/* A damaged file may give sums that no integer holds. */
static tally_entry entry_of(const subtotal *row) {
    return (tally_entry){{row->key.function, row->key.line, row->key.text},
                         capped_integer(row->sums[COUNT]),
                         capped_integer(row->sums[WEIGHT])};
}

GArray *tally_ranked(subtotals *sums) {
    GArray *ranked = g_array_new(FALSE, FALSE, sizeof(tally_entry));
    subtotals_sort(sums, WEIGHT);
    EACH_SUBTOTAL(row, sums) {
        tally_entry entry = entry_of(row);
        g_array_append_val(ranked, entry);
    }
    return ranked;
}

tally_entry tally_top(subtotals *sums) {
    subtotals_sort(sums, WEIGHT);
    const subtotal *top = subtotals_first(sums);
    return top ? entry_of(top) : (tally_entry){.key.function = MODEL_NONE};
}
