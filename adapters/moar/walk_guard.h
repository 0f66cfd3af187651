/* Keeps memory readable for the walks of threads that are blocked or in native code. A collection
 * does not wait for such a thread, and the walk may go on during one, since a frame that has moved
 * stays readable in its old place. */
#ifndef VMSCOPE_MOAR_WALK_GUARD_H
#define VMSCOPE_MOAR_WALK_GUARD_H

void walk_guard_init(void);

/* These two bracket such a walk. They never wait, and are safe in signal handlers. */
void walk_guard_enter(void);
void walk_guard_leave(void);

/* Waits until no such walk is under way. Call it before memory that one may have reached is reused
 * or freed. */
void walk_guard_await(void);

#endif
