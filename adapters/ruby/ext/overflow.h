/* Ruby leaves a machine stack overflow by longjmp from its handler for SIGSEGV. A hook is the
 * deepest point of whatever sets it off, so with hooks that is where the stack ends, and Ruby then
 * skips its own steps after the hook: it would go on with its events off, its collector disabled,
 * or its VM lock held. This takes those steps first. */
#ifndef VMSCOPE_RUBY_OVERFLOW_H
#define VMSCOPE_RUBY_OVERFLOW_H

/* For the start of a recording. The handler stays for the life of the process. */
void overflow_watch(void);

#endif
