/* Tells a job that moves on, as from parsing to writing, from one that repeats. */
#ifndef VMSCOPE_ANALYZE_WORK_CHANGE_H
#define VMSCOPE_ANALYZE_WORK_CHANGE_H

#include "read/model.h"

/* Whether a process ran mostly other code in the last third of its life than in the first, after
 * `from_ns`. False where samples are too few to tell. */
bool work_moves_on(const model *profile, uint32_t process, uint64_t from_ns);

#endif
