/* Copies profiles into one file, with fresh ids, so that nothing in them counts as a repeat. */
#ifndef VMSCOPE_MERGE_MERGE_H
#define VMSCOPE_MERGE_MERGE_H

#include <stdio.h>

#include "read/streams.h"

/* Appends the streams of a profile to `out`, compacted. Ring files are looked for beside `path`,
 * which also names the profile in errors. Damage becomes rows of `losses`. The caller checks `out`
 * for write errors. */
bool merge_append(FILE *out, stream_index *index, const char *path, GError **error);

#endif
