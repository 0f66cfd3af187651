/* Ruby leaves a machine stack overflow by longjmp from its handler for SIGSEGV. A hook is the
 * deepest point of whatever sets it off, so with hooks that is where the stack ends, and Ruby then
 * skips its own steps after the hook: it would go on with its events off, its collector disabled,
 * or its VM lock held. This takes those steps first. */
#ifndef VMSCOPE_RUBY_OVERFLOW_H
#define VMSCOPE_RUBY_OVERFLOW_H

#include <stdbool.h>

/* For the start of a recording. The handler stays for the life of the process. */
void overflow_watch(void);

/* False while a compaction keeps pages of the heap unreadable, with another handler. In 3.1 that
 * goes on between the collector's steps. Safe in signal handlers. */
bool overflow_handler_is_in_place(void);

#endif
