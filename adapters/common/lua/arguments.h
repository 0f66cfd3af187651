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
} vml_arguments;

void vml_arguments_open(vml_arguments *arguments, lua_State *L, uint32_t limit);

/* Observes the arguments of a Lua function, from its call hook. False once all its sites have
 * stopped. Naming a new class makes Lua allocate. */
bool vml_arguments_observe(vml_arguments *arguments, lua_State *L, lua_Debug *frame, vms_fn fn);

void vml_arguments_close(vml_arguments *arguments, lua_State *L);

#endif
