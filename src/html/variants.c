/* Lets one page hold several loadings of a profile. */
#include "html/page.h"

static guint hash_function(const void *pointer) {
    const model_function *function = pointer;
    return g_str_hash(function->name) * 31 + function->line +
           (function->file ? g_str_hash(function->file) : 0);
}

static gboolean same_function(const void *left, const void *right) {
    const model_function *a = left, *b = right;
    return a->line == b->line && a->kind == b->kind && g_str_equal(a->name, b->name) &&
           g_strcmp0(a->file, b->file) == 0;
}

/* Functions that look alike, as two blocks on one line do, are paired in their order. */
void page_share_ids(page *out, const model *fullest) {
    const model *own = out->profile;
    if (own == fullest)
        return;
    g_autoptr(GHashTable) unpaired = g_hash_table_new(hash_function, same_function);
    g_autofree model_function **next_alike = g_new(model_function *, fullest->function_count);
    for (uint32_t i = fullest->function_count; i-- > 0;) {
        next_alike[i] = g_hash_table_lookup(unpaired, &fullest->functions[i]);
        g_hash_table_add(unpaired, &fullest->functions[i]);
    }
    out->ids = g_new(uint32_t, own->function_count);
    for (uint32_t i = 0; i < own->function_count; i++) {
        const model_function *match = g_hash_table_lookup(unpaired, &own->functions[i]);
        out->ids[i] = match ? (uint32_t)(match - fullest->functions) : fullest->function_count + i;
        if (match && next_alike[out->ids[i]])
            g_hash_table_add(unpaired, next_alike[out->ids[i]]);
        else if (match)
            g_hash_table_remove(unpaired, match);
    }
}

void page_name_alike(page *fullest, const page *other) {
    for (uint32_t i = 0; i < other->profile->function_count; i++) {
        uint32_t id = other->ids ? other->ids[i] : i;
        if (other->named[i] && id < fullest->profile->function_count)
            fullest->named[id] = true;
    }
}

static void drop_repeats_in(json_t *own, const json_t *others) {
    const char *key;
    json_t *member;
    void *next;
    json_object_foreach_safe(own, next, key, member) {
        if (json_equal(member, json_object_get(others, key)))
            json_object_del(own, key);
    }
}

void page_drop_repeats(page *out, const page *first) {
    const char *const groups[] = {"tables", "pieces"};
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        drop_repeats_in(json_object_get(out->json, groups[i]),
                        json_object_get(first->json, groups[i]));
}
