/* Shows the recorder a state's references, from its modules and then from its stacks and registry.
 */
#ifndef VML_HOLDERS_H
#define VML_HOLDERS_H

#include "compat.h"

#include <vmscope/recording.h>

/* Does nothing unless holders are wanted. It runs none of the program's code. */
void vml_holders_find(lua_State *L, const vms_recording *recording);

#endif
