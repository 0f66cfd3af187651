#include "stream/ring_path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Only a regular file will do, since opening a pipe would block. */
static char *regular_file_beside(const char *neighbour, const char *name) {
    const char *slash = strrchr(neighbour, '/');
    char *path;
    if (asprintf(&path, "%.*s%s", slash ? (int)(slash + 1 - neighbour) : 0, neighbour, name) < 0)
        return NULL;
    struct stat about;
    if (stat(path, &about) == 0 && S_ISREG(about.st_mode))
        return path;
    free(path);
    return NULL;
}

/* The name comes from the file, so it is not allowed to lead to another folder. A profile may have
 * been recorded through a symbolic link, or have gained one since, so the ring is looked for beside
 * the link and beside its target. */
char *vms__ring_path(const char *profile, const char *name) {
    if (strchr(name, '/'))
        return NULL;
    char *path = regular_file_beside(profile, name);
    char *target = path ? NULL : realpath(profile, NULL);
    if (target)
        path = regular_file_beside(target, name);
    free(target);
    return path;
}
