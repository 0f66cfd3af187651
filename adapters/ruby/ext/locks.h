/* Waits for a Mutex or a Monitor. Their methods are wrapped, which leaves a JIT running. */
#ifndef VMSCOPE_RUBY_LOCKS_H
#define VMSCOPE_RUBY_LOCKS_H

/* May raise, since it loads the monitor library. */
void locks_watch(void);

#endif
