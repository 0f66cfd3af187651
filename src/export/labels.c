#include "export/labels.h"

#include "read/text.h"

static char *with_place(const char *label, const model_function *function) {
    g_autofree char *file = text_line(function->file);
    if (!function->file)
        return g_strdup_printf("%s (%s)", label, model_kind_name(function->kind));
    return g_strdup_printf("%s (%s:%u)", label, file, function->line);
}

/* Marks each label that another function in the tree has too, and returns whether there is one. */
static bool find_namesakes(const model *profile, GStrv labels, bool *shared) {
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
    bool any = false;
    for (uint32_t id = 0; id < profile->function_count; id++) {
        shared[id] = false;
        if (!profile->functions[id].in_tree)
            continue;
        bool *owner = g_hash_table_lookup(owners, labels[id]);
        if (owner)
            any = *owner = shared[id] = true;
        else
            g_hash_table_insert(owners, labels[id], &shared[id]);
    }
    return any;
}

GStrv export_labels(const model *profile) {
    uint32_t count = profile->function_count;
    GStrv labels = g_new0(char *, count + 2);
    for (uint32_t id = 0; id < count; id++)
        labels[id] = text_line(profile->functions[id].name);
    labels[count] = g_strdup("(truncated)");

    g_autofree bool *shared = g_new(bool, count);
    for (bool by_place = true; find_namesakes(profile, labels, shared); by_place = false)
        for (uint32_t id = 0; id < count; id++) {
            g_autofree char *plain = shared[id] ? labels[id] : NULL;
            if (plain)
                labels[id] = by_place ? with_place(plain, &profile->functions[id])
                                      : g_strdup_printf("%s #%u", plain, id);
        }
    return labels;
}
