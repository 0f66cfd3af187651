/* Which censuses show a process's growth. The terminal and the page both compare these. */
#ifndef VMSCOPE_ANALYZE_GROWTH_H
#define VMSCOPE_ANALYZE_GROWTH_H

#include "read/model.h"

/* Two censuses of one process. With MODEL_NONE as `before`, growth counts from the start of the
 * recording. Objects of unknown origin are then left out, because they are older than the
 * recording. */
typedef struct growth_span {
    uint32_t before;
    uint32_t after;
} growth_span;

/* A new array with a growth_span for each process that has such censuses. `from` and `to` are each
 * NULL, a census's id or a reason, and `from` may be "start". */
GArray *growth_spans(const model *profile, const char *from, const char *to);

#endif
