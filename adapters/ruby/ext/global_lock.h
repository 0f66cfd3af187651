/* The global VM lock: who has it, and who waits for it. Ruby names the thread concerned from 3.3.
 */
#ifndef VMSCOPE_RUBY_GLOBAL_LOCK_H
#define VMSCOPE_RUBY_GLOBAL_LOCK_H

#include "threads.h"

void global_lock_start(void);
void global_lock_stop(void);

/* Begins or ends the reports for one thread. */
void global_lock_watch(thread *state, bool watched);

/* Says that a call event came from `to` after one from `from`, which is all that older versions
 * show of the lock. `to` may be NULL. */
void global_lock_handed_over(thread *from, thread *to);

/* True under the M:N scheduler, where a Ruby thread has no OS thread of its own. */
bool global_lock_threads_migrate(void);

#endif
