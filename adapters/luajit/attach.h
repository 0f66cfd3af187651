/* `vmscope attach`. The command starts and ends the recording from a thread of its own, and each
 * state joins or leaves it on its own thread, at its next safe point. */
#ifndef VMJ_ATTACH_H
#define VMJ_ATTACH_H

/* Makes vmj_arrive work. Call it before any state is recorded. It may be called again. */
void vmj_attach_init(void);

#endif
