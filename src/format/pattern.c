#include "format/pattern.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Names such as Hash#[] hold glob characters, so the plain text counts too. */
bool vms__text_matches(const char *pattern, const char *text) {
    return strcmp(pattern, text) == 0 || fnmatch(pattern, text, FNM_NOESCAPE) == 0;
}

/* Only a pattern with a slash may start at a folder inside the path. Otherwise "test*", which is
 * meant for names, would take in all that lies under any folder called tests. */
static bool path_matches(const char *pattern, const char *path) {
    bool names_folders = strchr(pattern, '/');
    while (!vms__text_matches(pattern, path)) {
        const char *slash = names_folders ? strchr(path, '/') : strrchr(path, '/');
        if (!slash)
            return false;
        path = slash + 1;
    }
    return true;
}

bool vms__function_matches(const char *pattern, const char *name, const char *file, unsigned line) {
    if ((name && vms__text_matches(pattern, name)) || (file && path_matches(pattern, file)))
        return true;
    char place[PATH_MAX + sizeof ":4294967295"];
    return file && strchr(pattern, ':') &&
           snprintf(place, sizeof place, "%s:%u", file, line) < (int)sizeof place &&
           path_matches(pattern, place);
}
