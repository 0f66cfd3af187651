/* The program's source files. A page gets passed to other people, so it holds only the files that
 * are known to be the program's, or that the user named. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analyze/tally.h"
#include "html/page.h"
#include "read/source_file.h"
#include "read/text.h"

enum { MOST_OWN_BYTES = 24000000, MOST_LIBRARY_BYTES = 3000000, MOST_FILES = 4000 };
enum { MOST_FILES_NAMED = 3 };

typedef enum outcome {
    EMBEDDED,
    UNREADABLE,
    NO_ROOM,
    CHANGED,
    UNPROVEN,
    PRIVATE,
    OUTCOMES
} outcome;

static const struct {
    const char *reason;
    /* The terminal says so too. Code that has no file is common, and is not worth that. */
    bool is_told;
} outcomes[OUTCOMES] = {
    [UNREADABLE] = {"not readable as text", false},
    [NO_ROOM] = {"no room in the page", false},
    [CHANGED] = {"changed since the program started", true},
    [UNPROVEN] = {"the profile has no digest to prove what ran; --source-root FOLDER vouches for a "
                  "folder",
                  true},
    [PRIVATE] = {"more private than the profile; --source-root FOLDER allows a folder", true}};

typedef struct embedding {
    page *out;
    const html_options *options;
    mode_t profile_readers;
    size_t file_count;
    GPtrArray *paths[OUTCOMES];
} embedding;

/* Links are resolved, so that one inside a folder cannot lead out of it. */
static bool is_in_named_folder(const embedding *all, const char *path) {
    g_autofree char *real = all->options->source_folders ? realpath(path, NULL) : NULL;
    for (char **folder = all->options->source_folders; real && *folder; folder++) {
        size_t length = g_str_equal(*folder, "/") ? 0 : strlen(*folder);
        if (strncmp(real, *folder, length) == 0 && real[length] == '/')
            return true;
    }
    return false;
}

static outcome embed(embedding *all, const char *path, size_t *room, json_t *source) {
    if (all->file_count == MOST_FILES || !*room)
        return NO_ROOM;
    g_auto(source_file) file = source_file_read(all->out->profile, path);
    if (!file.text)
        return file.verdict == SOURCE_CHANGED ? CHANGED : UNREADABLE;
    bool is_named = is_in_named_folder(all, path);
    if (!is_named && file.verdict != SOURCE_PROVEN)
        return UNPROVEN;
    /* A program can claim any file as the source of its code, and that file then gets a digest too.
     * So a file is left out if someone who can read the profile could not read it. */
    if (!is_named && (all->profile_readers & ~file.mode))
        return PRIVATE;
    if (strlen(file.text) > *room)
        return NO_ROOM;
    *room -= strlen(file.text);
    all->file_count++;
    g_autofree char *text = text_utf8(file.text);
    json_object_set_new(source, "text", json_string(text));
    json_object_set_new(source, "newer", json_boolean(file.verdict == SOURCE_NEWER));
    return EMBEDDED;
}

static bool wants_source(const page *out, uint32_t function) {
    return out->named[function] && out->profile->functions[function].path;
}

/* The paths of one kind, with their functions' largest shares added up, the heaviest first. */
static GArray *rank_files(const page *out, bool of_libraries) {
    g_auto(subtotals) files = subtotals_new();
    for (uint32_t i = 0; i < out->profile->function_count; i++) {
        if (!wants_source(out, i) || out->profile->functions[i].library != of_libraries)
            continue;
        double share = 0;
        for (size_t m = 0; m < out->metric_count; m++) {
            const model_metric *metric = out->metrics[m].figures;
            share = MAX(share, model_share(metric, metric->function_self[i]));
        }
        tally_add(&files, (tally_key){.label = out->profile->functions[i].path}, 1,
                  (uint64_t)(share * 1e6));
    }
    return tally_ranked(&files);
}

static void tell_left_out(const embedding *all, outcome why) {
    const GPtrArray *paths = all->paths[why];
    if (!paths->len)
        return;
    g_autoptr(GString) sentence = g_string_new("Source left out: ");
    for (guint i = 0; i < MIN(paths->len, MOST_FILES_NAMED); i++)
        g_string_append_printf(sentence, "%s%s", i ? ", " : "", (const char *)paths->pdata[i]);
    if (paths->len > MOST_FILES_NAMED)
        g_string_append_printf(sentence, " and %u more", paths->len - MOST_FILES_NAMED);
    g_string_append_printf(sentence, " (%s).", outcomes[why].reason);
    page_omit(all->out, "source", "%s", sentence->str);
    if (outcomes[why].is_told && all->options->notices)
        g_ptr_array_add(all->options->notices, g_strdup(sentence->str));
}

void page_add_sources(page *out, const html_options *options) {
    struct stat profile_status = {.st_mode = S_IRGRP | S_IROTH};
    stat(out->profile->path, &profile_status);
    embedding all = {.out = out,
                     .options = options,
                     .profile_readers = profile_status.st_mode & (S_IRGRP | S_IROTH)};
    for (outcome each = 0; each < OUTCOMES; each++)
        all.paths[each] = g_ptr_array_new();

    json_t *sources = page_array(out->json, "sources");
    g_autoptr(GHashTable) functions_by_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (int of_libraries = 0; of_libraries <= 1; of_libraries++) {
        size_t room = of_libraries ? MOST_LIBRARY_BYTES : MOST_OWN_BYTES;
        g_autoptr(GArray) ranked = rank_files(out, of_libraries);
        for (guint i = 0; i < ranked->len; i++) {
            char *path = (char *)g_array_index(ranked, tally_entry, i).key.label;
            if (g_hash_table_contains(functions_by_path, path))
                continue;
            json_t *source = json_object();
            outcome result = embed(&all, path, &room, source);
            g_ptr_array_add(all.paths[result], path);
            if (result != EMBEDDED)
                json_object_set_new(source, "absence", json_string(outcomes[result].reason));
            g_hash_table_insert(functions_by_path, path, page_array(source, "functions"));
            json_array_append_new(sources, source);
        }
    }
    for (uint32_t i = 0; i < out->profile->function_count; i++)
        if (wants_source(out, i))
            json_array_append_new(
                g_hash_table_lookup(functions_by_path, out->profile->functions[i].path),
                page_figure(i));
    for (outcome each = 0; each < OUTCOMES; each++) {
        if (each != EMBEDDED)
            tell_left_out(&all, each);
        g_ptr_array_unref(all.paths[each]);
    }
}
