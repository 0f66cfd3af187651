/* The program's source files, as they are now. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analyze/tally.h"
#include "html/page.h"
#include "read/text.h"

enum { LARGEST_FILE = 1000000, MOST_BYTES = 3000000, MOST_FILES = 2000 };

typedef enum source_outcome { SOURCE_READ, SOURCE_UNREADABLE, SOURCE_NO_ROOM } source_outcome;

static source_outcome read_source(const model *profile, const char *path, size_t *room,
                                  json_t *source) {
    struct stat status;
    /* A pipe or a device could block, or never end. Files under /proc claim to be empty. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return SOURCE_UNREADABLE;
    if ((size_t)status.st_size > MIN(*room, LARGEST_FILE))
        return SOURCE_NO_ROOM;
    g_autofree char *bytes = NULL;
    gsize size;
    if (!g_file_get_contents(path, &bytes, &size, NULL) || strlen(bytes) != size)
        return SOURCE_UNREADABLE;
    *room -= MIN(size, *room);

    g_autofree char *text = text_utf8(bytes);
    json_object_set_new(source, "text", json_string(text));
    json_object_set_new(source, "changed", json_boolean(model_predates(profile, status.st_mtim)));
    return SOURCE_READ;
}

static bool wants_source(const page *out, uint32_t function) {
    return out->named[function] && out->profile->functions[function].path;
}

/* Each path with its functions' largest shares added up, in millionths. */
static subtotals weigh_files(const page *out) {
    subtotals files = subtotals_new();
    for (uint32_t i = 0; i < out->profile->function_count; i++) {
        double share = 0;
        for (size_t m = 0; m < out->metric_count; m++) {
            const model_metric *metric = out->metrics[m].figures;
            share = MAX(share, model_share(metric, metric->function_self[i]));
        }
        if (wants_source(out, i))
            tally_add(&files, (tally_key){.label = out->profile->functions[i].path}, 1,
                      (uint64_t)(share * 1e6));
    }
    return files;
}

void page_add_sources(page *out) {
    json_t *sources = page_array(out->json, "sources");
    g_autoptr(GHashTable) functions_by_path = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(subtotals) files = weigh_files(out);
    g_autoptr(GArray) ranked = tally_ranked(&files);
    size_t room = MOST_BYTES, without_room = 0;
    for (guint i = 0; i < ranked->len; i++) {
        const char *path = g_array_index(ranked, tally_entry, i).key.label;
        json_auto_t *source = json_object();
        if (json_array_size(sources) == MOST_FILES)
            room = 0;
        source_outcome outcome = read_source(out->profile, path, &room, source);
        without_room += outcome == SOURCE_NO_ROOM;
        if (outcome == SOURCE_READ) {
            g_hash_table_insert(functions_by_path, (void *)path, page_array(source, "functions"));
            json_array_append(sources, source);
        }
    }
    for (uint32_t i = 0; i < out->profile->function_count; i++) {
        json_t *functions =
            wants_source(out, i)
                ? g_hash_table_lookup(functions_by_path, out->profile->functions[i].path)
                : NULL;
        if (functions)
            json_array_append_new(functions, page_figure(i));
    }
    page_omit_rest(out, json_array_size(sources), json_array_size(sources) + without_room,
                   "source files: the costliest that fit");
}
