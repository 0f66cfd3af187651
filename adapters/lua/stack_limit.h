/* Lua makes room on the stack before it calls a hook, so at the stack's limit a hook would overflow
 * it sooner than the program does, and at another line. The adapter's hook is therefore parked for
 * the last few hundred slots. The limit of 5.1 is one of calls, which a hook does not use. */
#ifndef VML_STACK_LIMIT_H
#define VML_STACK_LIMIT_H

#include "state.h"

/* A frame takes up to 255 slots, and a hook 20. */
enum { VML_STACK_SLOTS = 1000000, VML_STACK_MARGIN = 600 };

/* It needs the structs, and reads no value, so it is safe in the allocator and in a signal handler.
 */
static inline bool vml_is_near_stack_limit(lua_State *L) {
    uintptr_t used = (uintptr_t)vm_function(L, vm_of(L)->call) - (uintptr_t)vm_of(L)->stack;
    return LUA_VERSION_NUM > 501 && used > (VML_STACK_SLOTS - VML_STACK_MARGIN) * sizeof(vm_value);
}

/* Lua grows the stack past its limit to handle an overflow, and shrinks it when that is caught. */
static inline bool vml_has_overflowed(lua_State *L) {
    uintptr_t size = (uintptr_t)vm_of(L)->stack_end - (uintptr_t)vm_of(L)->stack;
    return size > VML_STACK_SLOTS * sizeof(vm_value);
}

#endif
