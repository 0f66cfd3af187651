/* What only the event trace holds: exceptions, and the argument counts of methods. */
#ifndef VMSCOPE_RUBY_TRACE_H
#define VMSCOPE_RUBY_TRACE_H

#include <stdbool.h>

/* Enable it after the call hooks. Ruby runs the newest hook first, and a count precedes its call.
 */
void trace_enable(bool enabled);

#endif
