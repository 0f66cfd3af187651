#include "export/labels.h"

#include <string.h>

#include "read/text.h"

/* How much a label says. Each level is tried for the functions that the one before did not tell
 * apart. */
typedef enum label_detail { BY_BASE_NAME, BY_PATH, BY_NUMBER } label_detail;

static char *detailed_label(const model *profile, uint32_t id, label_detail detail) {
    const model_function *function = &profile->functions[id];
    const char *place = function->file ? function->file : model_kind_name(function->kind);
    const char *slash = detail == BY_BASE_NAME ? strrchr(place, '/') : NULL;
    GString *label = g_string_new(NULL);
    text_append(label, function->name, -1, TEXT_LINE);
    text_append(g_string_append(label, " ("), slash ? slash + 1 : place, -1, TEXT_LINE);
    if (function->line)
        g_string_append_printf(label, ":%u", function->line);
    g_string_append_c(label, ')');
    if (detail >= BY_NUMBER)
        g_string_append_printf(label, " #%u", id);
    return g_string_free(label, FALSE);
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
    for (label_detail detail = BY_BASE_NAME; find_namesakes(profile, labels, shared); detail++)
        for (uint32_t id = 0; id < count; id++)
            if (shared[id]) {
                g_free(labels[id]);
                labels[id] = detailed_label(profile, id, detail);
            }
    return labels;
}
