/* The steps in a process's life that Ruby has no event for: exit!, exec, becoming a daemon, a new
 * Ractor, a thread's new name, and before 3.3 the start of a thread, seen from its parent. */
#ifndef VMSCOPE_RUBY_LIFECYCLE_H
#define VMSCOPE_RUBY_LIFECYCLE_H

void lifecycle_watch(void);

#endif
