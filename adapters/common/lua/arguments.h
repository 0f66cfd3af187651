/* Type feedback: each parameter of each Lua function is a site, and a metatable is a class. */
#ifndef VML_ARGUMENTS_H
#define VML_ARGUMENTS_H

#include "compat.h"

#include <vmscope/map.h>
#include <vmscope/types.h>

/* Lua's types, then LuaJIT's two more, then 5.3's two kinds of number. */
enum { VML_TYPE_INTEGER = 11, VML_TYPE_FLOAT, VML_TYPE_COUNT };

/* One thread at a time. */
typedef struct vml_arguments {
    vms_map functions;
    vms_observation plain[VML_TYPE_COUNT]; /* For values that have no class. */
    uint32_t limit;
    uint32_t classes;
    uint32_t random;
} vml_arguments;

void vml_arguments_open(vml_arguments *arguments, lua_State *L, uint32_t limit);

/* Observes the arguments of a Lua function, from its call hook. A site that has stopped is
 * looked at now and then, and starts again at a type that it has not seen. Naming a new class makes
 * Lua allocate. */
void vml_arguments_observe(vml_arguments *arguments, lua_State *L, lua_Debug *frame, vms_fn fn);

void vml_arguments_close(vml_arguments *arguments, lua_State *L);

#endif
