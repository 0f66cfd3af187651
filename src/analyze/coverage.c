#include "analyze/coverage.h"

typedef struct stretch {
    uint32_t key;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t before_ns; /* The total length of the earlier stretches with this key. */
} stretch;

coverage *coverage_new(void) { return g_array_new(FALSE, FALSE, sizeof(stretch)); }

void coverage_add(coverage *self, uint32_t key, uint64_t start_ns, uint64_t end_ns) {
    stretch added = {.key = key, .start_ns = start_ns, .end_ns = end_ns};
    if (end_ns > start_ns)
        g_array_append_val(self, added);
}

static int by_key_then_start(const void *a, const void *b) {
    const stretch *left = a, *right = b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

void coverage_close(coverage *self) {
    g_array_sort(self, by_key_then_start);
    guint kept = 0;
    for (guint i = 0; i < self->len; i++) {
        stretch next = g_array_index(self, stretch, i);
        stretch *last = kept ? &g_array_index(self, stretch, kept - 1) : NULL;
        if (last && last->key == next.key) {
            if (next.start_ns <= last->end_ns) {
                last->end_ns = MAX(last->end_ns, next.end_ns);
                continue;
            }
            next.before_ns = last->before_ns + last->end_ns - last->start_ns;
        }
        g_array_index(self, stretch, kept++) = next;
    }
    g_array_set_size(self, kept);
}

/* The last stretch that begins by that moment, or NULL. */
static const stretch *last_until(const coverage *self, uint32_t key, uint64_t moment_ns) {
    stretch wanted = {.key = key, .start_ns = moment_ns};
    guint low = 0;
    for (guint high = self->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (by_key_then_start(&g_array_index(self, stretch, middle), &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const stretch *last = low ? &g_array_index(self, stretch, low - 1) : NULL;
    return last && last->key == key ? last : NULL;
}

static uint64_t covered_until(const coverage *self, uint32_t key, uint64_t moment_ns) {
    const stretch *last = last_until(self, key, moment_ns);
    return last ? last->before_ns + MIN(last->end_ns, moment_ns) - last->start_ns : 0;
}

uint64_t coverage_start(const coverage *self, uint32_t key, uint64_t moment_ns) {
    const stretch *last = last_until(self, key, moment_ns);
    return last && last->end_ns >= moment_ns ? last->start_ns : moment_ns;
}

double coverage_part(const coverage *self, uint32_t key, uint64_t start_ns, uint64_t end_ns) {
    if (end_ns <= start_ns)
        return 0;
    return (double)(covered_until(self, key, end_ns) - covered_until(self, key, start_ns)) /
           (double)(end_ns - start_ns);
}
