/* Each adapter reads one runtime's structs, and would crash any other. */
#ifndef VML_IDENTITY_H
#define VML_IDENTITY_H

#include "compat.h"

/* Raises an error that names the right module if the process runs another runtime. */
void vml_require_own_runtime(lua_State *L);

#endif
