/* The states that are being recorded. Signal handlers and the service thread go through them with
 * no lock, while any thread may add or close one. */
#ifndef VML_ROSTER_H
#define VML_ROSTER_H

#include "state.h"

/* Gives the state its `slot` and `serial`. False if there are too many. */
bool vml_roster_add(vml_state *state);

/* Once this returns, no visitor has the state. */
void vml_roster_remove(vml_state *state);

/* States may be touched only between these two. They nest, and are safe in signal handlers. */
void vml_roster_begin_visit(void);
void vml_roster_end_visit(void);

/* Waits for the visits that are under way. */
void vml_roster_await_visitors(void);

/* The next state from `*slot` on, which it moves past that one; or NULL. */
vml_state *vml_roster_next(size_t *slot);

/* The state with this slot and serial number, or NULL if it has left. */
vml_state *vml_roster_find(size_t slot, uint32_t serial);

/* For a forked child, which has no other threads to wait for. */
void vml_roster_forget_visitors(void);

#endif
