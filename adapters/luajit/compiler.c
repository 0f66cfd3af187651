#include "compiler.h"

#include "adapter.h"
#include "exits.h"
#include "places.h"
#include "snapshots.h"
#include "words.h"

#include <stdio.h>
#include <string.h>

enum { MAX_EVENT_FRAMES = 256, REASON_SIZE = 256 };
enum { WHAT = 1, NUMBER, FUNCTION, POSITION, PARENT = 5, ERROR = 5, DETAIL };
enum { ENDS_IN_INTERPRETER = 6, ENDS_IN_STITCH = 8 };

/* The trace that is being recorded. */
static struct {
    vms_fn fn; /* 0 if there is none. */
    uint32_t line;
    uint64_t start_ns;
    const vmj_instruction *root; /* Its first instruction, unless it continues another trace. */
    unsigned root_op;
} attempt;

static vms_label root_reason, side_reason, fallback_reason, no_room_reason, last_abort_reason;
static vms_map abort_reasons;  /* From an error and its detail to a label. */
static vms_map stitch_reasons; /* From a C function to a label. */

void vmj_compiler_start(void) {
    attempt.fn = 0;
    root_reason = vms_label_intern("root trace");
    side_reason = vms_label_intern("side trace");
    fallback_reason = vms_label_intern("fallback to interpreter");
    no_room_reason = vms_label_intern("failed to allocate mcode memory");
    vms_note(vmj.recording, VMS_RECORD_JIT,
             "LuaJIT reports an exit only when it leads to the interpreter. After about ten, the "
             "exit gets a side trace and is no longer counted, so many exits at one line mean many "
             "side traces. Entries into traces are not reported.");
}

static void report(vms_jit_event *event) {
    vmj_exits_settle_if_due();
    vmj_places_report(event, vmj_places_allow());
}

static vms_fn function_at(lua_State *L, int index) {
    vmj_frame frame = vmj_frame_of(lua_topointer(L, index));
    return vmj_name(&vmj.namer, &frame);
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

static void on_start(lua_State *L) {
    attempt.line = 0;
    attempt.fn = function_at(L, FUNCTION);
    const vmj_instruction *position = event_position(L, &attempt.line);
    attempt.root = lua_isnoneornil(L, PARENT) ? position : NULL;
    attempt.root_op = attempt.root ? vmj_op(*attempt.root) : 0;
    attempt.start_ns = vms_now_ns();
}

static vms_jit_event end_attempt(vms_jit_kind kind) {
    vms_jit_event event = {.kind = kind,
                           .fn = attempt.fn,
                           .line = attempt.line,
                           .time_ns = vms_now_ns() - attempt.start_ns};
    attempt.fn = 0;
    return event;
}

static vms_label stitch_reason(vms_fn callee) {
    vms_label reason = (vms_label)vms_map_get(&stitch_reasons, callee + 1, 0);
    if (reason)
        return reason;
    char text[REASON_SIZE];
    const char *name = vms_fn_get(callee).name;
    snprintf(text, sizeof text, "stitched: this use of %s is not compiled",
             name ? name : "vmscope");
    reason = vms_label_intern(text);
    vms_map_put(&stitch_reasons, callee + 1, 0, reason);
    return reason;
}

/* The last snapshot of a stitched trace is inside the call that ended it. */
static void blame_stitch(lua_State *L, const vmj_trace *trace, vms_jit_event *event) {
    vmj_stack stack = vmj_scratch_stack(MAX_EVENT_FRAMES);
    vmj_exit last = vmj_exit_of(VMJ_AT_REST, trace, trace->snapshot_count - 1U);
    vmj_exit_push_frames(&stack, trace, &last);
    const vmj_frame *caller = vmj_innermost_script(&stack);
    event->cause_line = caller ? caller->line : 0;
    event->cause_fn = event->cause_line ? vmj_name(&vmj.namer, caller) : 0;
    event->reason = stitch_reason(function_at(L, FUNCTION));
}

static void on_stop(lua_State *L) {
    bool root = attempt.root != NULL;
    vms_jit_event event = end_attempt(VMS_JIT_COMPILED);
    const vmj_trace *trace = vmj_trace_numbered(vmj.global, lua_tointeger(L, NUMBER));
    if (trace && trace->ending == ENDS_IN_STITCH)
        blame_stitch(L, trace, &event);
    else if (trace && trace->ending == ENDS_IN_INTERPRETER)
        event.reason = fallback_reason;
    else
        event.reason = root ? root_reason : side_reason;
    report(&event);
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

static vms_label describe_abort(lua_State *L, int code) {
    const char *pattern = vmj_word(VMJ_ABORT_REASONS, code);
    char reason[REASON_SIZE], detail[REASON_SIZE / 2] = "";
    size_t plain = strcspn(pattern, "%");
    if (pattern[plain] && lua_isfunction(L, DETAIL))
        snprintf(detail, sizeof detail, "%s", vms_fn_get(function_at(L, DETAIL)).name);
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

static vms_label abort_reason(lua_State *L) {
    int code = lua_type(L, ERROR) == LUA_TNUMBER ? (int)lua_tointeger(L, ERROR) : 0;
    uintptr_t detail = 0; /* An error that has none is given that of an earlier error. */
    if (strchr(vmj_word(VMJ_ABORT_REASONS, code), '%'))
        detail = lua_isfunction(L, DETAIL) ? function_at(L, DETAIL) : lua_tointeger(L, DETAIL);
    vms_label reason = (vms_label)vms_map_get(&abort_reasons, code + 1, detail);
    if (!reason) {
        reason = describe_abort(L, code);
        vms_map_put(&abort_reasons, code + 1, detail, reason);
    }
    return reason;
}

static void on_abort(lua_State *L) {
    vms_jit_event event = end_attempt(VMS_JIT_ABORT);
    event.reason = last_abort_reason = abort_reason(L);
    event.cause_fn = function_at(L, FUNCTION);
    event_position(L, &event.cause_line);
    if (event.cause_fn == event.fn && event.cause_line == event.line)
        event.cause_fn = event.cause_line = 0;
    report(&event);

    /* Blacklisting has no event. It replaces the instruction with one that counts nothing. */
    if (attempt.root && vmj_op(*attempt.root) != attempt.root_op) {
        event.kind = VMS_JIT_BLACKLISTED;
        event.time_ns = 0;
        report(&event);
    }
}

static void on_flush(void) {
    vmj_stack stack = vmj_scratch_stack(MAX_EVENT_FRAMES);
    vmj_stack_walk(&stack, vmj.global, vmj_execution_of(vmj.global)->running);
    vms_jit_event event = {.kind = VMS_JIT_DEOPT_ALL, .tier = VMS_TIER_INTERP};
    bool requested = false;
    for (uint32_t i = 0; i < stack.depth && !event.fn; i++) {
        vms_fn fn = vmj_name(&vmj.namer, &stack.frames[i]);
        requested |= fn && !stack.frames[i].source;
        event.fn = stack.frames[i].source ? fn : 0;
        event.line = stack.frames[i].line;
    }
    event.reason =
        vms_label_intern(last_abort_reason == no_room_reason
                             ? "all traces flushed: no room for machine code (raise -Omaxmcode)"
                         : requested ? "all traces flushed: the program asked for it"
                                     : "all traces flushed: too many traces (raise -Omaxtrace)");
    last_abort_reason = 0;
    vmj_places_report(&event, VMJ_WITH_PATH);
    vmj_exits_forget();
}

void vmj_compiler_missed_events(void) { attempt.fn = 0; }

bool vmj_compiler_event(lua_State *L) {
    const char *what = lua_tostring(L, WHAT);
    if (strcmp(what, "start") == 0) {
        on_start(L);
        return true;
    }
    if (attempt.fn && strcmp(what, "stop") == 0)
        on_stop(L);
    else if (attempt.fn && strcmp(what, "abort") == 0)
        on_abort(L);
    else if (strcmp(what, "flush") == 0)
        on_flush();
    return false;
}
