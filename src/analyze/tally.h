/* Subtotals of a count and a weight, by a place in the source, by a label, or by both. */
#ifndef VMSCOPE_ANALYZE_TALLY_H
#define VMSCOPE_ANALYZE_TALLY_H

#include "analyze/subtotals.h"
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

void tally_add(subtotals *sums, tally_key key, uint64_t count, uint64_t weight);

/* The heaviest entry. An empty tally gives zeros, with MODEL_NONE as the function. */
tally_entry tally_top(subtotals *sums);

/* A new array of every tally_entry, the heaviest first. Ties keep their order. */
GArray *tally_ranked(subtotals *sums);

#endif
