#include "analyze/subtotals.h"

static guint hash_key(const void *pointer) {
    const subtotal_key *key = pointer;
    const uint32_t fields[] = {key->function, key->line, key->kind, key->cause_function,
                               key->cause_line};
    guint hash = key->text ? g_str_hash(key->text) : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        hash = hash * 1000003 + fields[i];
    return hash;
}

static gboolean keys_equal(const void *left, const void *right) {
    const subtotal_key *a = left, *b = right;
    return a->function == b->function && a->line == b->line && a->kind == b->kind &&
           a->cause_function == b->cause_function && a->cause_line == b->cause_line &&
           g_strcmp0(a->text, b->text) == 0;
}

subtotals subtotals_new(void) {
    return (subtotals){g_hash_table_new(hash_key, keys_equal),
                       g_ptr_array_new_with_free_func(g_free)};
}

void subtotals_clear(subtotals *self) {
    g_hash_table_unref(self->index);
    g_ptr_array_unref(self->rows);
}

subtotal *subtotals_at(subtotals *self, subtotal_key key) {
    subtotal *row = g_hash_table_lookup(self->index, &key);
    if (!row) {
        row = g_new0(subtotal, 1);
        row->key = key;
        g_hash_table_add(self->index, row);
        if (self->rows->len)
            ((subtotal *)self->rows->pdata[self->rows->len - 1])->next = row;
        g_ptr_array_add(self->rows, row);
    }
    return row;
}

const subtotal *subtotals_find(const subtotals *self, subtotal_key key) {
    return g_hash_table_lookup(self->index, &key);
}

void subtotals_order(subtotals *self, GCompareDataFunc compare, void *context) {
    g_ptr_array_sort_with_data(self->rows, compare, context);
    subtotal **rows = (subtotal **)self->rows->pdata;
    for (guint i = 0; i < self->rows->len; i++)
        rows[i]->next = i + 1 < self->rows->len ? rows[i + 1] : NULL;
}

static int larger_first(const void *left, const void *right, void *sum) {
    double a = (*(subtotal *const *)left)->sums[GPOINTER_TO_INT(sum)];
    double b = (*(subtotal *const *)right)->sums[GPOINTER_TO_INT(sum)];
    return (a < b) - (a > b);
}

void subtotals_sort(subtotals *self, int sum) {
    subtotals_order(self, larger_first, GINT_TO_POINTER(sum));
}
