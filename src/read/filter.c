#include "read/filter.h"

#include <fnmatch.h>
#include <string.h>

bool filter_glob(const char *pattern, const char *text) {
    return strcmp(pattern, text) == 0 || fnmatch(pattern, text, FNM_NOESCAPE) == 0;
}

static bool matches_place(const char *pattern, const char *file, unsigned line) {
    if (filter_glob(pattern, file))
        return true;
    if (!strchr(pattern, ':'))
        return false;
    g_autofree char *place = g_strdup_printf("%s:%u", file, line);
    return filter_glob(pattern, place);
}

bool filter_matches(const char *pattern, const char *name, const char *file, unsigned line) {
    if (filter_glob(pattern, name))
        return true;
    const char *slash = file ? strrchr(file, '/') : NULL;
    return (file && matches_place(pattern, file, line)) ||
           (slash && matches_place(pattern, slash + 1, line));
}
