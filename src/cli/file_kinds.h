/* Recognises the files that vmscope writes, so that it replaces no other. */
#ifndef VMSCOPE_CLI_FILE_KINDS_H
#define VMSCOPE_CLI_FILE_KINDS_H

#include <stdbool.h>

/* The other kinds are the names of the export formats. */
#define KIND_PROFILE "profile"
#define KIND_PAGE "page"

/* Judges a regular file by what it holds. One that cannot be read is of no kind. */
bool file_is_of_kind(const char *path, const char *kind);

#endif
