/* Says when the call hooks must leave their fast path, because more is to be done than counting. */
#ifndef VMSCOPE_PYTHON_DETOUR_H
#define VMSCOPE_PYTHON_DETOUR_H

#include "parallel.h"

/* How many frames there are of the two kinds that need the slow path. Call detour_update after a
 * change. */
typedef struct {
    _Atomic size_t with_saved_stack; /* See generators.h. */
    _Atomic size_t entered_early;    /* See early_frames.h. */
} detour_counts;

MODULE_WIDE detour_counts detour_frames;

/* True while there are such frames, and whenever types or a trace are recorded. */
MODULE_WIDE bool detour_is_needed;

void detour_update(void);

#endif
