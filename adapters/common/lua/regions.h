/* The module's functions for regions. */
#ifndef VML_REGIONS_H
#define VML_REGIONS_H

#include "compat.h"

/* In 5.1 and LuaJIT nothing can yield across a C function, so there `region` is written in Lua.
 * Profiles leave out the functions of this source. */
#define VML_OWN_SOURCE "=(vmscope)"

/* Set once some state has these functions, and so may begin a region. */
extern atomic_bool vml_regions_are_offered;

/* Adds the functions for regions to the table on top of the stack. */
void vml_regions_open(lua_State *L);

bool vml_is_region_function(lua_CFunction function);

#endif
