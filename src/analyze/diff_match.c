/* Finds each function of one profile in the other. */
#include <stdlib.h>
#include <string.h>

#include "analyze/diff.h"

enum { OLD, NEW };

typedef struct candidate {
    const model_function *function;
    uint32_t id;
    const char *place; /* As much of the file's path as this pass compares. */
    int64_t line;      /* In the old profile, where the function is expected to be now. */
} candidate;

typedef struct matcher {
    const model *profiles[2];
    bool *matched[2];
    uint32_t *new_of_old;
    GArray *pairs;
} matcher;

/* Each pass pairs the functions that the passes before left over, and compares less of their
 * paths. */
typedef enum strictness { SAME_PATH, SAME_FOLDER_NAME, SAME_BASE_NAME, ANY_FILE } strictness;

static const char *place_of(const char *file, strictness level) {
    if (!file || level == ANY_FILE)
        return "";
    if (level == SAME_PATH)
        return file;
    const char *at = file + strlen(file);
    for (int slashes = level == SAME_BASE_NAME ? 1 : 2; at > file; at--)
        if (at[-1] == '/' && !--slashes)
            break;
    return at;
}

static int compare_identities(const candidate *a, const candidate *b) {
    int order = strcmp(a->function->name, b->function->name);
    if (!order)
        order = strcmp(a->place, b->place);
    return order ? order : (int)a->function->kind - (int)b->function->kind;
}

static int compare_lines(const candidate *a, const candidate *b) {
    return a->line != b->line ? (a->line > b->line ? 1 : -1)
                              : g_strcmp0(a->function->file, b->function->file);
}

static int by_identity_and_line(const void *a, const void *b) {
    int order = compare_identities(a, b);
    return order ? order : compare_lines(a, b);
}

static int by_file_and_line(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    int order = g_strcmp0(a->function->file, b->function->file);
    return order ? order : compare_lines(a, b);
}

static GArray *candidates(const matcher *state, int side, strictness level, bool with_matched) {
    const model *profile = state->profiles[side];
    GArray *found = g_array_new(FALSE, FALSE, sizeof(candidate));
    for (uint32_t id = 0; id < profile->function_count; id++) {
        const model_function *function = &profile->functions[id];
        candidate next = {function, id, place_of(function->file, level), function->line};
        if (function->in_tree && (with_matched || !state->matched[side][id]))
            g_array_append_val(found, next);
    }
    return found;
}

/* A function has probably moved as far as the nearest one above it that is already paired. */
static GArray *old_candidates_moved(const matcher *state, strictness level) {
    GArray *all = candidates(state, OLD, level, true);
    g_array_sort(all, by_file_and_line);
    const char *file = NULL;
    int64_t shift = 0;
    guint kept = 0;
    for (guint i = 0; i < all->len; i++) {
        candidate next = g_array_index(all, candidate, i);
        if (g_strcmp0(file, next.function->file) != 0)
            shift = 0;
        file = next.function->file;
        if (state->matched[OLD][next.id]) {
            shift = state->profiles[NEW]->functions[state->new_of_old[next.id]].line - next.line;
        } else {
            next.line += shift;
            g_array_index(all, candidate, kept++) = next;
        }
    }
    return g_array_set_size(all, kept);
}

static void add_pair(matcher *state, uint32_t old_function, uint32_t new_function) {
    diff_pair pair = {old_function, new_function};
    g_array_append_val(state->pairs, pair);
    if (old_function != MODEL_NONE && new_function != MODEL_NONE) {
        state->matched[OLD][old_function] = state->matched[NEW][new_function] = true;
        state->new_of_old[old_function] = new_function;
    }
}

/* Pairs functions of one name, such as anonymous ones, in their order. The side that has more of
 * them skips one whenever its successor lies nearer to the other side's next. */
static void pair_in_order(matcher *state, const candidate *olds, guint old_count,
                          const candidate *news, guint new_count) {
    while (old_count && new_count) {
        int64_t distance = llabs(olds->line - news->line);
        bool skip_old = old_count > new_count && llabs(olds[1].line - news->line) < distance;
        bool skip_new = new_count > old_count && llabs(news[1].line - olds->line) < distance;
        if (!skip_old && !skip_new)
            add_pair(state, olds->id, news->id);
        olds += !skip_new;
        old_count -= !skip_new;
        news += !skip_old;
        new_count -= !skip_old;
    }
}

static guint namesakes_from(const GArray *list, guint start, const candidate *like) {
    guint end = start;
    while (end < list->len && !compare_identities(&g_array_index(list, candidate, end), like))
        end++;
    return end - start;
}

static void match_pass(matcher *state, strictness level, bool only_unique) {
    g_autoptr(GArray) olds =
        only_unique ? candidates(state, OLD, level, false) : old_candidates_moved(state, level);
    g_autoptr(GArray) news = candidates(state, NEW, level, false);
    g_array_sort(olds, by_identity_and_line);
    g_array_sort(news, by_identity_and_line);
    for (guint old_at = 0, new_at = 0; old_at < olds->len && new_at < news->len;) {
        const candidate *old = &g_array_index(olds, candidate, old_at);
        const candidate *new = &g_array_index(news, candidate, new_at);
        const candidate *first = compare_identities(old, new) <= 0 ? old : new;
        guint old_count = namesakes_from(olds, old_at, first);
        guint new_count = namesakes_from(news, new_at, first);
        if (!only_unique || (old_count == 1 && new_count == 1))
            pair_in_order(state, old, old_count, new, new_count);
        old_at += old_count;
        new_at += new_count;
    }
}

static int by_place_and_line(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    int order = strcmp(a->place, b->place);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static bool is_alone_on_its_line(const GArray *list, guint at) {
    const candidate *all = &g_array_index(list, candidate, 0);
    return (!at || by_place_and_line(&all[at - 1], &all[at])) &&
           (at + 1 == list->len || by_place_and_line(&all[at], &all[at + 1]));
}

/* A new function at the very line where a vanished one is expected is taken to be that one,
 * renamed. */
static void match_renamed(matcher *state, strictness level) {
    g_autoptr(GArray) olds = old_candidates_moved(state, level);
    g_autoptr(GArray) news = candidates(state, NEW, level, false);
    g_array_sort(olds, by_place_and_line);
    g_array_sort(news, by_place_and_line);
    for (guint old_at = 0, new_at = 0; old_at < olds->len && new_at < news->len;) {
        const candidate *old = &g_array_index(olds, candidate, old_at);
        const candidate *new = &g_array_index(news, candidate, new_at);
        int order = by_place_and_line(old, new);
        if (!order && *old->place && old->function->line && model_is_own(old->function) &&
            model_is_own(new->function) && is_alone_on_its_line(olds, old_at) &&
            is_alone_on_its_line(news, new_at))
            add_pair(state, old->id, new->id);
        old_at += order <= 0;
        new_at += order >= 0;
    }
}

GArray *diff_match(const model *old_profile, const model *new_profile) {
    g_autofree bool *old_matched = g_new0(bool, old_profile->function_count);
    g_autofree bool *new_matched = g_new0(bool, new_profile->function_count);
    g_autofree uint32_t *new_of_old = g_new(uint32_t, old_profile->function_count);
    matcher state = {{old_profile, new_profile},
                     {old_matched, new_matched},
                     new_of_old,
                     g_array_new(FALSE, FALSE, sizeof(diff_pair))};
    /* Functions with a name of their own go first, and show how far the others have moved. */
    for (strictness level = SAME_PATH; level <= ANY_FILE; level++) {
        match_pass(&state, level, true);
        if (state.pairs->len < MIN(old_profile->function_count, new_profile->function_count))
            match_pass(&state, level, false);
    }
    match_renamed(&state, SAME_PATH);
    match_renamed(&state, SAME_BASE_NAME);
    for (uint32_t id = 0; id < old_profile->function_count; id++)
        if (old_profile->functions[id].in_tree && !old_matched[id])
            add_pair(&state, id, MODEL_NONE);
    for (uint32_t id = 0; id < new_profile->function_count; id++)
        if (new_profile->functions[id].in_tree && !new_matched[id])
            add_pair(&state, MODEL_NONE, id);
    return state.pairs;
}
