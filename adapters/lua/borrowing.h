/* Borrows a coroutine's hook for one event, whether or not the program has one there. The program's
 * hook misses no event, and its count goes on undisturbed. All of this needs the structs. */
#ifndef VML_BORROWING_H
#define VML_BORROWING_H

#include "layout.h"

/* Has vml_own_hooks.borrowed called at the next call, return or count of `L`. For the OS thread
 * that runs it, signal handlers included. */
void vml_borrow_hook(lua_State *L);

/* As vml_borrow_hook, for the next call or return only. It is for another thread, while `L` waits
 * in a C function. */
void vml_borrow_hook_remotely(lua_State *L, const vm_thread *copy);

/* Puts the program's hook back, if it is borrowed. */
void vml_give_hook_back(lua_State *L);

/* True if an interrupted thread may be halfway through setting a hook. */
static inline bool vml_is_in_sethook(uintptr_t address) {
    enum { LONGEST_SETHOOK = 192 };
    return address - (uintptr_t)lua_sethook < LONGEST_SETHOOK;
}

#endif
