/* What `vmscope run` wrote of the processes that it could not record. */
#ifndef VMSCOPE_READ_MISSED_H
#define VMSCOPE_READ_MISSED_H

#include "read/draft.h"

/* Adds each sentence as an error that belongs to no process. */
void read_missed(draft_profile *draft);

#endif
