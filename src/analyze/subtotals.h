/* Adds up records by key, as GROUP BY does. */
#ifndef VMSCOPE_ANALYZE_SUBTOTALS_H
#define VMSCOPE_ANALYZE_SUBTOTALS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct subtotal_key {
    uint32_t function;
    uint32_t line;
    uint32_t kind;
    const char *text; /* Or NULL. It is not copied. */
    uint32_t cause_function;
    uint32_t cause_line;
} subtotal_key;

enum { SUBTOTAL_SUMS = 9 };

typedef struct subtotal {
    subtotal_key key;
    double sums[SUBTOTAL_SUMS]; /* The caller decides what each sum means. */
    bool estimated;
    struct subtotal *next;
} subtotal;

typedef struct subtotals {
    GHashTable *index;
    GPtrArray *rows; /* In order of first appearance. */
} subtotals;

subtotals subtotals_new(void);
void subtotals_clear(subtotals *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(subtotals, subtotals_clear)

/* The key's row, which starts with zeros. */
subtotal *subtotals_at(subtotals *self, subtotal_key key);

/* The key's row, or NULL. */
const subtotal *subtotals_find(const subtotals *self, subtotal_key key);

/* `compare` gets two subtotal **. Ties keep their order. */
void subtotals_order(subtotals *self, GCompareDataFunc compare, void *context);

/* Puts the rows with the largest such sum first. Ties keep their order. */
void subtotals_sort(subtotals *self, int sum);

static inline subtotal *subtotals_first(const subtotals *self) {
    return self->rows->len ? self->rows->pdata[0] : NULL;
}

#define EACH_SUBTOTAL(row, self)                                                                   \
    for (subtotal * (row) = subtotals_first(self); (row); (row) = (row)->next)

#endif
