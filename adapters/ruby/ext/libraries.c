#include "libraries.h"

#include "chores.h"
#include "session.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FOLDER_LIMIT = 1024 };

/* Every folder named gems or specifications that has held code. */
static struct folder {
    char *path;
    bool is_library;
} folders[FOLDER_LIMIT];

static size_t folder_count, reported_count;

/* RubyGems keeps its specifications beside the gems, and Bundler keeps those from Git one level
 * further down. A project that merely lives in a folder named gems has neither. */
static bool holds_installed_gems(const char *folder) {
    char path[PATH_MAX + sizeof "/../../specifications"];
    int saved_errno = errno;
    bool from_git = fnmatch("*/bundler/gems", folder, 0) == 0;
    snprintf(path, sizeof path, "%s/../%sspecifications", folder, from_git ? "../" : "");
    bool found = access(path, F_OK) == 0;
    errno = saved_errno;
    return found;
}

static void note_folder(const char *path, size_t length) {
    for (size_t at = 0; at < folder_count; at++)
        if (strncmp(folders[at].path, path, length) == 0 && !folders[at].path[length])
            return;
    char *copy = folder_count < FOLDER_LIMIT ? strndup(path, length) : NULL;
    if (!copy) {
        vms_loss(session.recording, "functions not checked for being a gem's, past 1,024 folders",
                 1);
        return;
    }
    folders[folder_count] = (struct folder){copy, holds_installed_gems(copy)};
    if (folders[folder_count++].is_library)
        chores_request(CHORE_LIBRARIES);
}

void libraries_note_file(const char *path) {
    for (const char *part = path; (part = strstr(part, "/gems/")); part++)
        note_folder(path, part - path + strlen("/gems"));
    const char *specifications = strstr(path, "/specifications/");
    if (specifications && fnmatch("*.gemspec", path, 0) == 0)
        note_folder(path, specifications - path + strlen("/specifications"));
}

void libraries_report(void) {
    for (; reported_count < folder_count; reported_count++)
        if (folders[reported_count].is_library)
            vms_meta(session.recording, "library", folders[reported_count].path);
}

void libraries_start(void) {
    reported_count = 0;
    libraries_report();
}
