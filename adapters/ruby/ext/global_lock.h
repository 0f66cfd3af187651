/* The global VM lock: who has it, and who waits for it. From 3.3, Ruby's hooks say so
 * (global_lock_hooked.c). Before that, the lock's own structure is read (global_lock_read.c). */
#ifndef VMSCOPE_RUBY_GLOBAL_LOCK_H
#define VMSCOPE_RUBY_GLOBAL_LOCK_H

#include "threads.h"

void global_lock_start(void);
void global_lock_stop(void);

/* Begins or ends the reports for one thread. */
void global_lock_watch(thread *state, bool watched);

/* Says that a call event came from `to` after one from `from`, which is all that the trace of older
 * versions shows of the lock. `to` may be NULL. */
void global_lock_handed_over(thread *from, thread *to);

/* Walks call these two. global_lock_is_awaited_by is false where Ruby's hooks have told the
 * recorder of the wait already. */
bool global_lock_is_held_by(const thread *state);
bool global_lock_is_awaited_by(const thread *state);

/* The host's global_lock_holder. */
uint32_t global_lock_holder(void *unused);

/* For any thread: if nobody holds the lock, keeps all from taking it until it is given back. Ruby's
 * objects may be read meanwhile. Never waits. False from 3.3, where a thread names its own frames
 * before it lets go of the lock. */
bool global_lock_borrow(void);
void global_lock_give_back(void);

#endif
