/* `vmscope attach`. The command starts and ends the recording from a thread of its own, and each
 * state joins or leaves it on its own thread, at its next safe point. */
#ifndef VMJ_ATTACH_H
#define VMJ_ATTACH_H

#include "layout.h"

#include <stdatomic.h>

/* Whether states that are not recorded should join. */
extern atomic_bool vmj_attach_is_on __attribute__((visibility("hidden")));

/* For C code that `L` has called, or that is about to call it: whether this is a safe point. */
bool vmj_attach_can_arrive(lua_State *L);

/* At a safe point or in a hook: leaves a recording that has ended, follows a pause or a resume, and
 * joins the recording that is on. */
void vmj_attach_arrive(lua_State *L);

bool vmj_is_attach_function(lua_CFunction function);

#endif
