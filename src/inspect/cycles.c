#include "inspect/cycles.h"

#include "inspect/snapshot_stack.h"

typedef struct step {
    snapshot_stack *stack;
    guint next; /* The index in `others` of the next stack to visit. */
} step;

/* `places` holds a stack's depth on the path, from 1. Once the search has left the stack, it holds
 * this. */
#define LEFT GUINT_TO_POINTER(G_MAXUINT)

static void search_from(snapshot_stack *start, GHashTable *places, GPtrArray *cycles) {
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(step));
    g_array_append_val(path, ((step){start, 0}));
    g_hash_table_insert(places, start, GUINT_TO_POINTER(1));
    while (path->len) {
        step *last = &g_array_index(path, step, path->len - 1);
        if (last->next == last->stack->others->len) {
            g_hash_table_insert(places, last->stack, LEFT);
            g_array_set_size(path, path->len - 1);
            continue;
        }
        snapshot_stack *other = last->stack->others->pdata[last->next++];
        void *place = g_hash_table_lookup(places, other);
        if (!place) {
            g_array_append_val(path, ((step){other, 0}));
            g_hash_table_insert(places, other, GUINT_TO_POINTER(path->len));
        } else if (place != LEFT) {
            GPtrArray *cycle = g_ptr_array_new();
            for (guint i = GPOINTER_TO_UINT(place) - 1; i < path->len; i++) {
                g_ptr_array_add(cycle, g_array_index(path, step, i).stack);
                g_hash_table_insert(places, g_array_index(path, step, i).stack, LEFT);
            }
            g_array_set_size(path, GPOINTER_TO_UINT(place) - 1);
            g_ptr_array_add(cycles, cycle);
        }
    }
}

GPtrArray *cycles_find(const GPtrArray *stacks) {
    GPtrArray *cycles = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < stacks->len; i++) {
        snapshot_stack *stack = stacks->pdata[i];
        if (stack->others->len && !g_hash_table_contains(places, stack))
            search_from(stack, places, cycles);
    }
    return cycles;
}

static gboolean waits_the_same(const void *one, const void *other) {
    const snapshot_stack *a = one, *b = other;
    return a->read.id == b->read.id && a->os_id == b->os_id &&
           a->read.wait.object == b->read.wait.object;
}

gboolean cycles_equal(const void *one, const void *other) {
    const GPtrArray *a = one, *b = other;
    guint shift;
    if (a->len != b->len ||
        !g_ptr_array_find_with_equal_func((GPtrArray *)b, a->pdata[0], waits_the_same, &shift))
        return false;
    for (guint i = 0; i < a->len; i++)
        if (!waits_the_same(a->pdata[i], b->pdata[(i + shift) % b->len]))
            return false;
    return true;
}
