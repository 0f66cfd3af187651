/* Learns the names of a C module's functions as soon as it is loaded. A thread that waits in one of
 * them for ever gives no later chance. */
#ifndef VML_MODULES_H
#define VML_MODULES_H

#include "state.h"

/* Wraps `require`. */
void vml_modules_open(lua_State *L);

#endif
