/* A state joins a recording, leaves it or follows a pause on its own thread, when it arrives at a
 * safe point. The modules that find such points lie below attach.c, which does the work. */
#ifndef VMJ_ARRIVAL_H
#define VMJ_ARRIVAL_H

#include "layout.h"

#include <stdatomic.h>

/* Whether states that are not recorded should join. */
extern atomic_bool vmj_attach_is_on __attribute__((visibility("hidden")));

/* For C code that `L` has called, or that is about to call it: whether this is a safe point. */
bool vmj_can_arrive(lua_State *L);

/* At a safe point or in a hook: leaves a recording that has ended, follows a pause or a resume, and
 * joins the recording that is on. */
void vmj_arrive(lua_State *L);

/* Says what vmj_arrive does. Call it before a state is made due, or a doorbell is rung. */
void vmj_arrival_listen(void (*on_arrival)(lua_State *L));

#endif
