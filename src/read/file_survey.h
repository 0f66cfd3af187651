/* Which stretch of the clock one file covers, found without loading it. */
#ifndef VMSCOPE_READ_FILE_SURVEY_H
#define VMSCOPE_READ_FILE_SURVEY_H

#include "read/model.h"

typedef struct file_survey {
    model_span span; /* In nanoseconds since 1970. Its end is 0 if no process has written yet. */
    uint64_t damaged_bytes;
    bool is_only_cut_short;
} file_survey;

/* Appends the undamaged chunks to `chunks`, unless that is NULL. Fails on a file that is empty, is
 * no profile, or has a later format. */
bool survey_file(GBytes *bytes, const char *name, GString *chunks, file_survey *found,
                 GError **error);

#endif
