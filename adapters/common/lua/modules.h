/* Notices the modules that a program loads. */
#ifndef VML_MODULES_H
#define VML_MODULES_H

#include "compat.h"

/* Wraps `require`, which then calls vml_runtime_required. */
void vml_modules_open(lua_State *L);

/* Whether a module that runs an event loop has been loaded. */
bool vml_modules_have_loop(lua_State *L);

#endif
