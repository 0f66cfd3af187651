/* Keeps the adapter's hook out of the sight of Lua's debug library. */
#ifndef VML_DEBUG_LIBRARY_H
#define VML_DEBUG_LIBRARY_H

#include "compat.h"

/* Wraps debug.sethook and debug.gethook, so that the program's hooks run beside the adapter's. */
void vml_debug_library_open(lua_State *L);

#endif
