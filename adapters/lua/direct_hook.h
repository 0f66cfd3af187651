/* The fast path for calls and returns. */
#ifndef VML_DIRECT_HOOK_H
#define VML_DIRECT_HOOK_H

#include "compat.h"

/* The hook where the structs are read. It handles plain calls and returns itself, and leaves the
 * rest to vml_general_hook. */
void vml_direct_hook(lua_State *L, lua_Debug *event);

/* Fills vml_own_hooks, the first time. */
void vml_own_hooks_init(void);

#endif
