#include "jumps.h"

#include "frames.h"

#include <stdlib.h>
#include <string.h>

bool vml_jumps_wanted(const vml_state *state) {
    const char *setting = getenv("VMSCOPE_LUA_TRACE_JUMPS");
    return state->traces && state->global && setting && strcmp(setting, "1") == 0;
}

static const vm_instruction *instruction_of(lua_State *L, uintptr_t token) {
    vm_call *call = vm_call_at(L, token);
    return token && vm_is_script(call->function) ? *vm_saved_pc(L, call) - 1 : NULL;
}

/* Lua reports a line when it reaches a new one or jumps back. A jump forward shows only if it
 * passes over the code of some other line. */
static void trace_line(vml_state *state, lua_State *L, int line) {
    const vm_proto *proto = vm_code(vm_of(L)->call->function);
    const vm_instruction *now = instruction_of(L, vm_innermost(L)), *last = state->last_traced;
    bool shown = vml_frame_fn(state, vml_innermost(state, L), VML_IN_HOOK);
    int last_line = last && shown ? vm_line(proto, last) : 0;
    if (last_line && (now <= last || line == last_line))
        vms_trace_jump(state->thread, (uint32_t)line, true);
    else if (last_line && vm_line(proto, now - 1) != last_line)
        vms_trace_jump(state->thread, (uint32_t)line, false);
    state->last_traced = now;
}

void vml_jumps_event(vml_state *state, lua_State *L, const lua_Debug *event) {
    if (event->event == LUA_HOOKLINE)
        trace_line(state, L, event->currentline);
    else if (event->event == LUA_HOOKRET)
        state->last_traced = instruction_of(L, vm_caller((uintptr_t)event->i_ci));
    else if (vml_is_call(event))
        state->last_traced = NULL;
}
