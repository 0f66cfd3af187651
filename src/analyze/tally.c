#include "analyze/tally.h"

static guint hash_key(const void *pointer) {
    const tally_key *key = pointer;
    return key->function * 2654435761U + key->line * 40503U +
           (key->label ? g_str_hash(key->label) : 0);
}

static int compare_keys(const tally_key *a, const tally_key *b) {
    if (a->function != b->function)
        return a->function < b->function ? -1 : 1;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return g_strcmp0(a->label, b->label);
}

static gboolean same_key(const void *a, const void *b) { return compare_keys(a, b) == 0; }

tally *tally_new(void) { return g_hash_table_new_full(hash_key, same_key, g_free, NULL); }

void tally_add(tally *sums, tally_key key, uint64_t count, uint64_t weight) {
    tally_entry *entry = g_hash_table_lookup(sums, &key);
    if (!entry) {
        entry = g_memdup2(&(tally_entry){.key = key}, sizeof *entry);
        g_hash_table_add(sums, entry);
    }
    entry->count += count;
    entry->weight += weight;
}

static int heavier_first(const void *left, const void *right) {
    const tally_entry *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return compare_keys(&a->key, &b->key);
}

GArray *tally_ranked(tally *sums) {
    GArray *ranked = g_array_new(FALSE, FALSE, sizeof(tally_entry));
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, sums);
    for (void *entry; g_hash_table_iter_next(&entries, &entry, NULL);)
        g_array_append_vals(ranked, entry, 1);
    g_array_sort(ranked, heavier_first);
    return ranked;
}

tally_entry tally_top(tally *sums) {
    g_autoptr(GArray) ranked = tally_ranked(sums);
    return ranked->len ? g_array_index(ranked, tally_entry, 0)
                       : (tally_entry){.key.function = MODEL_NONE};
}
