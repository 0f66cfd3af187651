/* Which waits are waits for work. docs/tables.md gives the rules. */
#ifndef VMSCOPE_ANALYZE_IDLE_H
#define VMSCOPE_ANALYZE_IDLE_H

#include "read/model.h"

/* For model_options.is_idle. */
model_idleness idle_is_wait_for_work(const model_wait *wait);

#endif
