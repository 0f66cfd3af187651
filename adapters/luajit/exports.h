/* Names a sampled C function by the module that exports it, without the VM's help. A server that
 * ends by a signal never reaches a point where the adapter could ask the VM. One thread at a time,
 * which need not be the state's. */
#ifndef VMJ_EXPORTS_H
#define VMJ_EXPORTS_H

#include <lua.h>
#include <vmscope/names.h>

/* Where one state keeps its modules. */
typedef struct vmj_exports {
    const void *loaded, *registry;
    size_t modules_scanned;
} vmj_exports;

/* For the state's thread. */
void vmj_exports_open(vmj_exports *exports, lua_State *L);

/* Forgets the names of all states, at the end of a recording. */
void vmj_exports_close(void);

/* Renames `fn`, the function at `address`, the first time that it is given. */
void vmj_exports_name(vmj_exports *exports, vms_fn fn, const void *address);

#endif
