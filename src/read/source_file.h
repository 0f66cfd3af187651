/* The program's source files as they are now, and whether they are what ran. A profile names any
 * path it likes, so this is the only way in which the command opens one. */
#ifndef VMSCOPE_READ_SOURCE_FILE_H
#define VMSCOPE_READ_SOURCE_FILE_H

#include <sys/types.h>

#include "read/model.h"

typedef enum source_verdict {
    SOURCE_PROVEN,    /* The file has the digest that the run recorded. */
    SOURCE_UNPROVEN,  /* The run took no digest, and the file is older than the run. */
    SOURCE_NEWER,     /* The run took no digest, and the file was modified since it began. */
    SOURCE_CHANGED,   /* It has another digest, or changed while the program ran. */
    SOURCE_UNREADABLE /* Missing, empty, huge, not text, or no regular file. */
} source_verdict;

typedef struct source_file {
    source_verdict verdict;
    char *text; /* With no byte-order mark. NULL for SOURCE_CHANGED and SOURCE_UNREADABLE. */
    mode_t mode;
} source_file;

/* `path` is a function's, and may be NULL. */
source_file source_file_read(const model *profile, const char *path);

static inline void source_file_clear(source_file *file) { g_free(file->text); }
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(source_file, source_file_clear)

#endif
