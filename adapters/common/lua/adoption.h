/* Records states whose host knows nothing of vmscope. */
#ifndef VML_ADOPTION_H
#define VML_ADOPTION_H

#include "compat.h"

/* These are for the state's own OS thread, wherever Lua's API may be used, and raise no error. */

/* Makes the state join the recording of `vmscope attach`. vml_disown undoes that. */
void vml_adopt_for_attach(lua_State *L);
void vml_disown(lua_State *L);

bool vml_is_adoption_function(lua_CFunction function);

#endif
