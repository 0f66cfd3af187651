/* Keeps the recorder's stack the same as Lua's. */
#ifndef VML_CALLS_H
#define VML_CALLS_H

#include "frames.h"

#if LUA_VERSION_NUM == 501
#define LUA_HOOKTAILCALL (-1)
#endif

static inline bool vml_is_frame_token(uintptr_t token) { return token < VMS_FRAME_BASE - 15; }

/* The instruction at which the Lua function in `caller` is making a call, or 0. */
static inline vm_instruction vml_calling_instruction(lua_State *L, uintptr_t caller) {
    const vm_call *call = vm_call_at(L, caller);
    return caller && vm_is_script(call->function) ? call->pc[-1] : 0;
}

static inline bool vml_is_tail_call_51(lua_State *L, uintptr_t token) {
    return LUA_VERSION_NUM == 501 &&
           vm_opcode(vml_calling_instruction(L, vm_caller(token))) == VM_OP_TAILCALL &&
           vm_is_script(vm_of(L)->call->function);
}

/* Records any call or return of the running coroutine. */
void vml_calls_event(vml_state *state, lua_State *L, lua_Debug *event);

/* Makes `frame` the recorder's innermost. That drops frames which an error has unwound, and adds
 * those which were entered unseen. */
void vml_calls_align(vml_state *state, vml_frame frame);

/* Gives the recorder the frames of every running coroutine afresh. `innermost` is of the last. */
void vml_calls_rebuild(vml_state *state, vml_frame innermost);

#endif
