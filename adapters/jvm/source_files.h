/* Looks on the disk for the source of the user's classes. One thread at a time. */
#ifndef VMH_SOURCE_FILES_H
#define VMH_SOURCE_FILES_H

#include <stdbool.h>

enum { ORIGIN_LONGEST_PATH = 2048 };

/* `start` is the folder or jar that the class came from, and `file` is such as
 * "com/acme/Main.java". */
bool source_files_find(const char *start, const char *file, char path[static ORIGIN_LONGEST_PATH]);

void source_files_forget(void);

#endif
