/* Sums records by their place in the source, by a label, or by both. */
#ifndef VMSCOPE_ANALYZE_TALLY_H
#define VMSCOPE_ANALYZE_TALLY_H

#include "read/model.h"

typedef struct tally_key {
    uint32_t function;
    uint32_t line;
    const char *label; /* Or NULL. It is not copied. */
} tally_key;

typedef struct tally_entry {
    tally_key key;
    uint64_t count;
    uint64_t weight;
} tally_entry;

typedef GHashTable tally;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tally, g_hash_table_unref)

tally *tally_new(void);
void tally_add(tally *sums, tally_key key, uint64_t count, uint64_t weight);

/* The heaviest entry. An empty tally gives zeros, with MODEL_NONE as the function. */
tally_entry tally_top(tally *sums);

/* A new array of every tally_entry, the heaviest first. */
GArray *tally_ranked(tally *sums);

#endif
