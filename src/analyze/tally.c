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

tally_entry tally_top(tally *sums) {
    const tally_entry *top = NULL;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, sums);
    for (void *next; g_hash_table_iter_next(&entries, &next, NULL);) {
        const tally_entry *entry = next;
        if (!top || entry->weight > top->weight ||
            (entry->weight == top->weight && compare_keys(&entry->key, &top->key) < 0))
            top = entry;
    }
    return top ? *top : (tally_entry){.key.function = MODEL_NONE};
}

tally_entry tally_pop(tally *sums) {
    tally_entry top = tally_top(sums);
    g_hash_table_remove(sums, &top.key);
    return top;
}
