#include "deopts.h"

#include <stdio.h>
#include <string.h>

#include "../layout.h"
#include "../methods.h"
#include "../session.h"
#include "frame_states.h"

/* A trap may load a class, which runs Java code, which may trap. */
enum { MOST_NESTED_TRAPS = 8 };

typedef struct trap {
    uintptr_t pc; /* 0 in a free entry. */
    vms_label reason;
    uint64_t start_ns;
} trap;

static _Thread_local struct {
    trap traps[MOST_NESTED_TRAPS]; /* A ring, so that a trap whose end went unheard does no harm. */
    unsigned newest;
    vms_jit_event event; /* Of the frame that is packed, if `size` is set. */
    frame_state state;
    uint64_t start_ns;
} current;

/* The VM's names are matched by their start, since some builds add "_or_" and a second name. */
static const char *meaning_of(const char *reason) {
    static const char *const meanings[][2] = {
        {"unstable_", "a branch that had never been taken"},
        {"class_check", "a type that had not been seen here"},
        {"bimorphic", "a third type where two had been seen"},
        {"speculate_class_check", "another type than the callers had passed"},
        {"null_check", "a null where none had been seen"},
        {"speculate_null_check", "a null where the callers had passed none"},
        {"null_assert", "an object where only null had been seen"},
        {"speculate_null_assert", "an object where the callers had passed only null"},
        {"range_check", "an index that may be out of bounds"},
        {"array_check", "a store into an array of another type"},
        {"div0_check", "a division by zero"},
        {"unloaded", "a class or a call that had not been linked"},
        {"uninitialized", "a class that had not been initialised"},
        {"unreached", "code that had never run"},
        {"predicate", "a check that was moved out of a loop"},
        {"profile_predicate", "a check that was moved out of a loop"},
        {"loop_limit_check", "a loop whose counter may overflow"},
        {"intrinsic", "a case that a built-in method does not cover"},
    };
    for (size_t i = 0; i < sizeof meanings / sizeof *meanings; i++)
        if (strncmp(reason, meanings[i][0], strlen(meanings[i][0])) == 0)
            return meanings[i][1];
    return NULL;
}

void deopts_on_trap(uintptr_t pc, const char *reason, const char *action) {
    const char *meaning = meaning_of(reason), *second_name = strstr(reason, "_or_");
    char text[192];
    (void)snprintf(text, sizeof text, "%.*s%s%s%s",
                   (int)(second_name ? (size_t)(second_name - reason) : strlen(reason)), reason,
                   meaning ? ": " : "", meaning ? meaning : "",
                   strcmp(action, "none") == 0 ? " (not recompiled)" : "");
    vms_label label = vms_label_intern(text);
    current.traps[++current.newest % MOST_NESTED_TRAPS] = (trap){pc, label, vms_now_ns()};
}

static trap take_trap(uintptr_t pc) {
    trap *newest = &current.traps[current.newest % MOST_NESTED_TRAPS], taken = *newest;
    if (taken.pc != pc)
        return (trap){0};
    newest->pc = 0;
    current.newest--;
    return taken;
}

/* A loop in C1's code gets into C2's by way of the interpreter. That is a step up. */
static bool is_moving_up(const frame_state *state) {
    enum { IFEQ = 153, GOTO = 167, IFNULL = 198, GOTO_W = 200 };
    if (state->level != 2 && state->level != 3)
        return false;
    uintptr_t code = FIELD(uintptr_t, state->inner.method, layout.method.body) + layout.body.size;
    uint8_t bytecode = FIELD(uint8_t, code, state->inner.index);
    return (bytecode >= IFEQ && bytecode <= GOTO) || (bytecode >= IFNULL && bytecode <= GOTO_W);
}

void deopts_on_packing(uintptr_t pc) {
    trap cause = take_trap(pc);
    const frame_state *state = &current.state;
    vms_jit_event *event = &current.event;
    *event = (vms_jit_event){0};
    if (!frame_state_read(pc, &current.state)) {
        vms_loss(session.recording, "deoptimisations", 1);
        return;
    }
    if (!cause.pc && is_moving_up(state))
        return;
    method_place place = live_method_at(state->compiled.method, state->compiled.index);
    *event = (vms_jit_event){
        .size = sizeof *event,
        .kind = cause.pc ? VMS_JIT_DEOPT_ONE : VMS_JIT_DEOPT_ALL,
        .tier = VMS_TIER_INTERP,
        .fn = place.fn,
        .line = place.line,
        .reason =
            cause.pc ? cause.reason : vms_label_intern("the code was invalidated while it ran")};
    if (cause.pc && state->frames > 1) {
        place = live_method_at(state->inner.method, state->inner.index);
        event->cause_fn = place.fn;
        event->cause_line = place.line;
    }
    current.start_ns = cause.pc ? cause.start_ns : vms_now_ns();
}

void deopts_on_unpacking(void) {
    if (!current.event.size)
        return;
    current.event.time_ns = vms_now_ns() - current.start_ns;
    vms_jit_report(session.recording, &current.event);
    vms_deopt_add(VMS_DEOPT_COUNT, 1);
    vms_deopt_add(VMS_DEOPT_FRAMES, current.state.frames);
    vms_deopt_add(VMS_DEOPT_VALUES, current.state.values);
    vms_deopt_add(VMS_DEOPT_CONSTANTS, current.state.constants);
    vms_deopt_add(VMS_DEOPT_OBJECTS, current.state.objects);
    vms_deopt_add(VMS_DEOPT_TIME_NS, current.event.time_ns);
    current.event.size = 0;
}
