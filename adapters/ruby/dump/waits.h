/* What a thread or a fiber waits for, and who holds that. */
#ifndef VMSCOPE_RUBY_DUMP_WAITS_H
#define VMSCOPE_RUBY_DUMP_WAITS_H

#include "frames.h"

/* Sets the wait of a thread or fiber that neither holds the global lock nor waits for it. `stacks`
 * has every thread and fiber. */
void waits_explain(ruby_stack *stack, const vmd_list *stacks);

#endif
