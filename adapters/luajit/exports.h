/* Names a sampled C function by the module that exports it, without the VM's help. A server that
 * ends by a signal never reaches a point where the adapter could ask the VM. One thread at a time,
 * which need not be the state's. */
#ifndef VMJ_EXPORTS_H
#define VMJ_EXPORTS_H

#include <lua.h>
#include <vmscope/names.h>

/* For the state's thread. */
void vmj_exports_open(lua_State *L);
void vmj_exports_close(void);

/* Renames `fn`, the function at `address`, the first time that it is given. */
void vmj_exports_name(vms_fn fn, const void *address);

#endif
