#include "source_files.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <vmscope/vmscope.h>

#include "../common/hashes.h"

static vms_map known; /* From a hash of a file to its index in `source_places`, plus one. */

/* The layouts of javac, Maven and Gradle are tried, from the classes' folder upwards. */
static const struct source_place {
    int levels_up;
    const char *folder;
} source_places[] = {{0, ""},
                     {1, ""},
                     {1, "src/"},
                     {2, "src/"},
                     {1, "src/main/java/"},
                     {2, "src/main/java/"},
                     {3, "src/main/java/"},
                     {4, "src/main/java/"},
                     {2, "src/test/java/"},
                     {4, "src/test/java/"},
                     {2, "src/main/kotlin/"},
                     {3, "src/main/kotlin/"},
                     {4, "src/main/kotlin/"}};

enum { SOURCE_PLACES = sizeof source_places / sizeof *source_places };

static bool path_at(size_t place, const char *start, const char *file,
                    char path[static ORIGIN_LONGEST_PATH]) {
    const char *end = start + strlen(start);
    for (int level = 0; level < source_places[place].levels_up && end; level++)
        end = memrchr(start, '/', (size_t)(end - start));
    return end && snprintf(path, ORIGIN_LONGEST_PATH, "%.*s/%s%s", (int)(end - start), start,
                           source_places[place].folder, file) < ORIGIN_LONGEST_PATH;
}

/* Every method asks, so the disk is searched once for each file. */
bool source_files_find(const char *start, const char *file, char path[static ORIGIN_LONGEST_PATH]) {
    size_t length = strlen(file);
    uintptr_t key = hash_add_bytes(length, file, length) | 1;
    size_t answer = vms_map_get(&known, key, 0), place = answer ? answer - 1 : 0;
    while (!answer && place < SOURCE_PLACES &&
           !(path_at(place, start, file, path) && access(path, R_OK) == 0))
        place++;
    vms_map_put(&known, key, 0, place + 1);
    return place < SOURCE_PLACES && path_at(place, start, file, path);
}

void source_files_forget(void) { vms_map_clear(&known); }
