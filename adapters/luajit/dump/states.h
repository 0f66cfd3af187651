/* The states of another process's LuaJIT. */
#ifndef VMJ_DUMP_STATES_H
#define VMJ_DUMP_STATES_H

#include <lua/dump/vm.h>

#include "../layout.h"

/* Sets vmj_layout, as far as walks need it, from a live state. False if that is laid out otherwise.
 */
bool states_measure(uintptr_t state);

static inline uintptr_t global_of(uintptr_t coroutine) {
    return VMD_FIELD(coroutine, vmj_coroutine, global);
}

/* What identifies a function, as in vm_field: its prototype, its C function or its number. */
uintptr_t identity_of(const vmj_function *copy);

#endif
