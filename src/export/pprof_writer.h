/* Protocol buffers that follow each other read as one, with their lists joined. So the profile is
 * written as many small messages, and is never whole in memory. */
#ifndef VMSCOPE_EXPORT_PPROF_WRITER_H
#define VMSCOPE_EXPORT_PPROF_WRITER_H

#include <zlib.h>

#include "export/stacks.h"

enum { PPROF_MOST_TAGS = 2 };

typedef struct pprof_writer {
    const model *profile;
    gzFile out; /* With none, the messages gather in `packed`. */
    GByteArray *packed;
    GHashTable *texts;
    GArray *locations;
    size_t column_count;
} pprof_writer;

/* Both come from pprof_text. */
typedef struct pprof_tag {
    int64_t key;
    int64_t text;
} pprof_tag;

pprof_writer pprof_writer_open(const model *profile, gzFile out);
void pprof_writer_clear(pprof_writer *writer); /* Leaves `out` open. */

/* The index of a text, which is written if it is new. */
int64_t pprof_text(pprof_writer *writer, const char *bytes);

void pprof_write_header(pprof_writer *writer, const char *main_column, uint64_t start_ns);
void pprof_write_period(pprof_writer *writer, const char *name, const char *unit);
void pprof_write_column(pprof_writer *writer, const model_metric *metric, const char *name);
void pprof_write_function(pprof_writer *writer, uint32_t id, const char *label, const char *file,
                          uint32_t first_line);
void pprof_write_location(pprof_writer *writer, uint32_t id, export_location at);
void pprof_write_sample(pprof_writer *writer, const export_stack *stack, const pprof_tag *tags,
                        size_t tag_count);

#endif
