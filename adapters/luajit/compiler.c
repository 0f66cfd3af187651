#include "compiler.h"

#include "exits.h"
#include "places.h"
#include "snapshots.h"
#include "words.h"

#include <stdio.h>
#include <string.h>

enum { MAX_EVENT_FRAMES = 256, REASON_SIZE = 256 };
enum { WHAT = 1, NUMBER, FUNCTION, POSITION, PARENT = 5, ERROR = 5, DETAIL };
enum { ENDS_IN_INTERPRETER = 6, ENDS_IN_STITCH = 8 };

static _Atomic vms_label root_reason, side_reason, fallback_reason, no_room_reason;

void vmj_compiler_start(vmj_state *state) {
    root_reason = vms_label_intern("root trace");
    side_reason = vms_label_intern("side trace");
    fallback_reason = vms_label_intern("fallback to interpreter");
    no_room_reason = vms_label_intern("failed to allocate mcode memory");
    vms_jit_declare(state->recording,
                    VMS_JIT_BIT(VMS_JIT_DEOPT_ONE) | VMS_JIT_BIT(VMS_JIT_DEOPT_ALL) |
                        VMS_JIT_BIT(VMS_JIT_ABORT) | VMS_JIT_BIT(VMS_JIT_COMPILED) |
                        VMS_JIT_BIT(VMS_JIT_BLACKLISTED));
    vms_note(state->recording, VMS_RECORD_JIT,
             "LuaJIT reports an exit only when it leads to the interpreter. After about ten, the "
             "exit gets a side trace and is no longer counted, so many exits at one line mean many "
             "side traces. Entries into traces are not reported.");
}

void vmj_compiler_stop(vmj_state *state) {
    vms_map_clear(&state->compiler.abort_reasons);
    vms_map_clear(&state->compiler.stitch_reasons);
}

static void report(vmj_state *state, vms_jit_event *event) {
    vmj_exits_report_held_if_due(state);
    vmj_places_report(state, event, vmj_places_allow(state));
}

static vms_fn function_at(vmj_state *state, lua_State *L, int index) {
    vmj_frame frame = vmj_frame_of(lua_topointer(L, index));
    return vmj_name(&state->namer, &frame);
}

/* The instruction that the event names, or NULL if it is not in a Lua function. */
static const vmj_instruction *event_position(lua_State *L, uint32_t *line) {
    const vmj_function *function = lua_topointer(L, FUNCTION);
    if (function->builtin)
        return NULL;
    const vmj_instruction *instruction = function->code + lua_tointeger(L, POSITION);
    *line = vmj_line_at(vmj_prototype_of(function), instruction);
    return instruction;
}

static void on_start(vmj_state *state, lua_State *L) {
    state->compiler.attempt.line = 0;
    state->compiler.attempt.fn = function_at(state, L, FUNCTION);
    const vmj_instruction *position = event_position(L, &state->compiler.attempt.line);
    state->compiler.attempt.root = lua_isnoneornil(L, PARENT) ? position : NULL;
    state->compiler.attempt.root_op =
        state->compiler.attempt.root ? vmj_op(*state->compiler.attempt.root) : 0;
    state->compiler.attempt.start_ns = vms_now_ns();
}

static vms_jit_event end_attempt(vmj_state *state, vms_jit_kind kind) {
    vms_jit_event event = {.kind = kind,
                           .fn = state->compiler.attempt.fn,
                           .line = state->compiler.attempt.line,
                           .time_ns = vms_now_ns() - state->compiler.attempt.start_ns};
    state->compiler.attempt.fn = 0;
    return event;
}

static vms_label stitch_reason(vmj_state *state, vms_fn callee) {
    vms_label reason = (vms_label)vms_map_get(&state->compiler.stitch_reasons, callee + 1, 0);
    if (reason)
        return reason;
    char text[REASON_SIZE];
    const char *name = vms_fn_get(callee).name;
    snprintf(text, sizeof text, "stitched: this use of %s is not compiled",
             name ? name : "vmscope");
    reason = vms_label_intern(text);
    vms_fn_keep(callee); /* The key must go on meaning this function. */
    vms_map_put(&state->compiler.stitch_reasons, callee + 1, 0, reason);
    return reason;
}

/* The last snapshot of a stitched trace is inside the call that ended it. */
static void blame_stitch(vmj_state *state, lua_State *L, const vmj_trace *trace,
                         vms_jit_event *event) {
    vmj_stack stack = vmj_scratch_stack(state, MAX_EVENT_FRAMES);
    vmj_exit last = vmj_exit_of(VMJ_AT_REST, trace, trace->snapshot_count - 1U);
    vmj_exit_push_frames(&stack, trace, &last);
    const vmj_frame *caller = vmj_innermost_script(&stack);
    event->cause_line = caller ? caller->line : 0;
    event->cause_fn = event->cause_line ? vmj_name(&state->namer, caller) : 0;
    event->reason = stitch_reason(state, function_at(state, L, FUNCTION));
}

static void on_stop(vmj_state *state, lua_State *L) {
    bool root = state->compiler.attempt.root != NULL;
    vms_jit_event event = end_attempt(state, VMS_JIT_COMPILED);
    const vmj_trace *trace = vmj_trace_numbered(state->global, lua_tointeger(L, NUMBER));
    if (trace && trace->ending == ENDS_IN_STITCH)
        blame_stitch(state, L, trace, &event);
    else if (trace && trace->ending == ENDS_IN_INTERPRETER)
        event.reason = fallback_reason;
    else
        event.reason = root ? root_reason : side_reason;
    report(state, &event);
}

static void describe_bytecode(unsigned op, char *text, size_t size) {
    static const char *const meanings[][2] = {
        {"FNEW", "creating a closure"}, {"UCLO", "leaving a scope whose locals a closure uses"},
        {"VARG", "this use of ..."},    {"TSETM", "a table constructor that ends in a call or ..."},
        {"ITERN", "this pairs loop"},   {"ISNEXT", "this pairs loop"},
    };
    const char *name = vmj_word(VMJ_BYTECODE_NAMES, op);
    snprintf(text, size, name[0] ? "%s" : "%s%u", name, op);
    for (size_t i = 0; i < sizeof meanings / sizeof *meanings; i++)
        if (strcmp(name, meanings[i][0]) == 0)
            snprintf(text, size, "%s (%s)", name, meanings[i][1]);
}

static vms_label describe_abort(vmj_state *state, lua_State *L, int code) {
    const char *pattern = vmj_word(VMJ_ABORT_REASONS, code);
    char reason[REASON_SIZE], detail[REASON_SIZE / 2] = "";
    size_t plain = strcspn(pattern, "%");
    if (pattern[plain] && lua_isfunction(L, DETAIL))
        snprintf(detail, sizeof detail, "%s", vms_fn_get(function_at(state, L, DETAIL)).name);
    else if (pattern[plain] && strstr(pattern, "bytecode"))
        describe_bytecode((unsigned)lua_tointeger(L, DETAIL), detail, sizeof detail);
    else if (pattern[plain])
        snprintf(detail, sizeof detail, "%s", vmj_word(VMJ_IR_NAMES, lua_tointeger(L, DETAIL)));
    if (pattern[0])
        snprintf(reason, REASON_SIZE, "%.*s%s", (int)plain, pattern, detail);
    else
        snprintf(reason, REASON_SIZE, "trace error %d", code);
    return vms_label_intern(reason);
}

static vms_label abort_reason(vmj_state *state, lua_State *L) {
    int code = lua_type(L, ERROR) == LUA_TNUMBER ? (int)lua_tointeger(L, ERROR) : 0;
    uintptr_t detail = 0; /* An error that has none is given that of an earlier error. */
    if (strchr(vmj_word(VMJ_ABORT_REASONS, code), '%'))
        detail =
            lua_isfunction(L, DETAIL) ? function_at(state, L, DETAIL) : lua_tointeger(L, DETAIL);
    vms_label reason = (vms_label)vms_map_get(&state->compiler.abort_reasons, code + 1, detail);
    if (!reason) {
        reason = describe_abort(state, L, code);
        if (detail && lua_isfunction(L, DETAIL))
            vms_fn_keep((vms_fn)detail); /* The key must go on meaning this function. */
        vms_map_put(&state->compiler.abort_reasons, code + 1, detail, reason);
    }
    return reason;
}

static void on_abort(vmj_state *state, lua_State *L) {
    vms_jit_event event = end_attempt(state, VMS_JIT_ABORT);
    event.reason = state->compiler.last_abort_reason = abort_reason(state, L);
    event.cause_fn = function_at(state, L, FUNCTION);
    event_position(L, &event.cause_line);
    if (event.cause_fn == event.fn && event.cause_line == event.line)
        event.cause_fn = event.cause_line = 0;
    report(state, &event);

    /* Blacklisting has no event. It replaces the instruction with one that counts nothing. */
    if (state->compiler.attempt.root &&
        vmj_op(*state->compiler.attempt.root) != state->compiler.attempt.root_op) {
        event.kind = VMS_JIT_BLACKLISTED;
        event.time_ns = 0;
        report(state, &event);
    }
}

static void on_flush(vmj_state *state) {
    vmj_stack stack = vmj_scratch_stack(state, MAX_EVENT_FRAMES);
    vmj_stack_walk(&stack, state->global, &state->turns, vmj_execution_of(state->global)->running);
    vms_jit_event event = {.kind = VMS_JIT_DEOPT_ALL, .tier = VMS_TIER_INTERP};
    bool requested = false;
    for (uint32_t i = 0; i < stack.depth && !event.fn; i++) {
        vms_fn fn = vmj_name(&state->namer, &stack.frames[i]);
        requested |= fn && !stack.frames[i].source;
        event.fn = stack.frames[i].source ? fn : 0;
        event.line = stack.frames[i].line;
    }
    event.reason =
        vms_label_intern(state->compiler.last_abort_reason == no_room_reason
                             ? "all traces flushed: no room for machine code (raise -Omaxmcode)"
                         : requested ? "all traces flushed: the program asked for it"
                                     : "all traces flushed: too many traces (raise -Omaxtrace)");
    state->compiler.last_abort_reason = 0;
    vmj_places_report(state, &event, VMJ_WITH_PATH);
    vmj_exits_forget(state);
}

void vmj_compiler_missed_events(vmj_state *state) { state->compiler.attempt.fn = 0; }

bool vmj_compiler_event(vmj_state *state, lua_State *L) {
    const char *what = lua_tostring(L, WHAT);
    if (strcmp(what, "start") == 0) {
        on_start(state, L);
        return true;
    }
    if (state->compiler.attempt.fn && strcmp(what, "stop") == 0)
        on_stop(state, L);
    else if (state->compiler.attempt.fn && strcmp(what, "abort") == 0)
        on_abort(state, L);
    else if (strcmp(what, "flush") == 0)
        on_flush(state);
    return false;
}
