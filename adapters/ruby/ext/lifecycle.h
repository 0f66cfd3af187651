/* The steps in a process's life that Ruby has no event for: exit!, exec, becoming a daemon, a new
 * Ractor, a thread's new name, and before 3.3 the start of a thread, seen from its parent. */
#ifndef VMSCOPE_RUBY_LIFECYCLE_H
#define VMSCOPE_RUBY_LIFECYCLE_H

#include <vmscope/vmscope.h>

/* What the wrapped methods do to the recording before the process forks, is replaced or ends. */
typedef struct lifecycle_actions {
    void (*catch_up)(void);
    vms_status (*stop)(void);
} lifecycle_actions;

void lifecycle_watch(lifecycle_actions actions);

#endif
