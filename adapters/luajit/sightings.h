/* States that `vmscope attach` has found, and that have yet to reach a safe point. They are sampled
 * meanwhile, since a compiled loop or a wait may never reach one. For any thread. */
#ifndef VMJ_SIGHTINGS_H
#define VMJ_SIGHTINGS_H

#include "layout.h"

#include <vmscope/thread.h>

/* These come in this order. No state may join before the last, or it would get two threads. */
void vmj_sightings_find(void);
void vmj_sightings_ring(void);
void vmj_sightings_sample(vms_recording *recording);

/* The thread that has been sampling the state, which is now the caller's; or NULL. */
vms_thread *vmj_sightings_take(const vmj_global *global);

/* Calls `close`, and keeps doorbells from being rung in memory that it frees. */
void vmj_sightings_close(lua_State *L, void (*close)(lua_State *L));

/* `recording` may be NULL. */
void vmj_sightings_stop(vms_recording *recording);

#endif
