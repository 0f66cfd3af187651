/* How states join the recording of `vmscope attach`, and leave it. A state can be changed only by
 * the OS thread that runs it, at a point where Lua calls a hook. So each joins, and leaves, when it
 * next runs. */
#ifndef VML_JOINING_H
#define VML_JOINING_H

#include "compat.h"

/* Whether states are wanted now. Safe in signal handlers. */
bool vml_joining_is_on(void);

/* For a hook of a state that is not being recorded. */
void vml_joining_adopt(lua_State *L, lua_Debug *event);

/* For a hook of a state whose recording has been dismissed. It joins the next, if that has begun.
 */
void vml_joining_leave(lua_State *L, lua_Debug *event);

/* Has states join from now on. False if the heap was too large to search whole for them. */
bool vml_joining_begin(void);
void vml_joining_end(void);

/* Whether any state has joined since vml_joining_begin. */
bool vml_joining_has_adopted(void);

#endif
