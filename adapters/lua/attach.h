/* `vmscope attach`. A state can be changed only by the OS thread that runs it, at a point where Lua
 * calls a hook. So each joins the recording, and leaves it, when it next runs. */
#ifndef VML_ATTACH_H
#define VML_ATTACH_H

#include "compat.h"

/* Whether states are wanted now. Safe in signal handlers. */
bool vml_attach_is_on(void);

/* For a hook of a state that is not being recorded. */
void vml_attach_adopt(lua_State *L, lua_Debug *event);

/* For a hook of a state whose recording has been dismissed. It joins the next, if that has begun.
 */
void vml_attach_leave(lua_State *L, lua_Debug *event);

#endif
