/* Each coroutine has one hook, which the adapter shares with the program.
 *
 * Arming a coroutine makes it call the hook at its next instruction, call or return, once. That is
 * how work which cannot be done in a signal handler, the allocator or another thread gets done. */
#ifndef VML_HOOKS_H
#define VML_HOOKS_H

#include "own_hooks.h"
#include "state.h"

/* Gives a coroutine the adapter's hook, and keeps any other that it has as a guest. */
void vml_hooks_take(vml_state *state, lua_State *L);

/* Take every coroutine that can be found, or give each its own hook back. */
void vml_hooks_take_all(vml_state *state, lua_State *L);
void vml_hooks_release_all(vml_state *state, lua_State *L);

/* Arms `L`, which is running, unless the program has a hook there or its stack is nearly full. For
 * its own OS thread, signal handlers included. */
void vml_hooks_arm(vml_state *state, lua_State *L);

/* As vml_hooks_arm, but it borrows the program's hook if there is one. */
void vml_hooks_insist(vml_state *state, lua_State *L);

/* For any thread: has the hook called soon, on whichever OS thread runs the state. */
void vml_hooks_summon(vml_state *state);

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

/* Samples from the structs need no hook, and then the program's hooks are left alone. */
static inline bool vml_hooks_are_needed(const vml_state *state) {
    return state->hook_mask || !state->global || state->collector.timed;
}

/* Sets the mask of the adapter's own hook, unless the program has a hook there. 0 removes it. */
void vml_hooks_set(const vml_state *state, lua_State *L, int mask);

/* The program's hook on a coroutine that shares it with the adapter, or else all zero. */
vml_guest vml_hooks_guest_of(const vml_state *state, lua_State *L);

/* Gives one coroutine its own hook back. */
void vml_hooks_release(vml_state *state, lua_State *L);

/* Takes the hook off a coroutine that is near its stack's limit; see stack_limit.h. */
void vml_hooks_park(vml_state *state, lua_State *L);

/* Counts one period in which the program had removed the adapter's hook. */
void vml_hooks_report_loss(const vml_state *state);

#endif
