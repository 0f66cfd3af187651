/* Each coroutine has one hook, which the adapter shares with the program.
 *
 * Arming a coroutine makes it call the hook at its next instruction, call or return, once. That is
 * how work which cannot be done in a signal handler, the allocator or another thread gets done. */
#ifndef VML_HOOKS_H
#define VML_HOOKS_H

#include "frames.h"

#define SWAP_IF_SAME(field, old, new)                                                              \
    __atomic_compare_exchange_n(&(field), &(old), new, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

bool vml_hooks_is_own(lua_Hook hook);

/* Handles any event, and whatever is waiting for the hook. */
void vml_general_hook(lua_State *L, lua_Debug *event);

/* Wraps debug.sethook and debug.gethook, so that the program's hooks run beside the adapter's. */
void vml_hooks_open(lua_State *L);

/* Gives a coroutine the adapter's hook, and keeps any other that it has as a guest. */
void vml_hooks_take(vml_state *state, lua_State *L);

/* Take every coroutine that can be found, or give each its own hook back. */
void vml_hooks_take_all(vml_state *state, lua_State *L);
void vml_hooks_release_all(vml_state *state, lua_State *L);

/* Arms `L`, which is running, unless the program has a hook there or its stack is nearly full. For
 * its own OS thread, signal handlers included. */
void vml_hooks_arm(vml_state *state, lua_State *L);

/* The same, but it borrows the program's hook if there is one. */
void vml_hooks_insist(vml_state *state, lua_State *L);

/* What a borrowed hook does before it passes the event on. `L` need not be of a recorded state. */
void vml_hooks_borrowed(lua_State *L, lua_Debug *event);

/* For any thread: has the hook called soon, on whichever OS thread runs the state. */
void vml_hooks_summon(vml_state *state);

/* Sets `calls`, `types` and the hook's mask, by what is recorded and by whether the hooks rest. */
void vml_hooks_choose(vml_state *state);

/* Takes the hooks off for a pause, or puts them back. `innermost` is the running frame. */
void vml_hooks_rest(vml_state *state, vml_frame innermost, bool rests);

/* For any thread: summons the state if its hooks are to go off, or to come back. */
void vml_hooks_announce_pause(vml_state *state);

/* For the allocator, if the state is summoned or is called by its host. */
void vml_hooks_look(vml_state *state);

/* Takes a coroutine again if C code has set or removed a hook, and the adapter needs its own. */
void vml_hooks_retake(vml_state *state, lua_State *L);

/* The mask of the program's own hook, while that is being called. */
int vml_hooks_guest_mask(const vml_state *state, lua_State *L);

/* For the allocator, while a hook is parked: puts it back if the stack has room again. */
void vml_hooks_unpark(vml_state *state);

/* Forgets the parked coroutine. */
void vml_hooks_end_parking(vml_state *state);

/* For each tick: notices when C code has replaced or removed the hook. */
void vml_hooks_check(vml_state *state, vms_duration elapsed);

/* For the allocator: a coroutine is about to be freed. */
void vml_hooks_forget(vml_state *state, lua_State *L);

#endif
