/* Records states whose host knows nothing of vmscope. */
#ifndef VML_ADOPTION_H
#define VML_ADOPTION_H

#include "compat.h"

/* Makes the state of `L` join the recording of `vmscope run` or `vmscope attach`, unless it is
 * being recorded. For its own OS thread, wherever Lua's API may be used. It raises no error. */
void vml_adopt(lua_State *L);

/* The same from a hook, which then passes `event` on to the hook that adoption has set. */
void vml_adopt_in_hook(lua_State *L, lua_Debug *event);

bool vml_is_adoption_function(lua_CFunction function);

#endif
