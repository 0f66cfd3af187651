#include "guards.h"

#include "words.h"

#include <pthread.h>
#include <stdio.h>

enum { IR_TYPE = 0x1f, REGISTER_SUNK = 253 };
enum { IR_TYPE_PROTOTYPE = 7, IR_TYPE_FUNCTION = 8, LOOP_OPS = 6 };

/* One exit serves all guards up to the next snapshot, and LuaJIT does not say which one failed. */
typedef enum guard { NONE, CALLEE, TYPE, FIELD, BOUNDS, VALUE, OVERFLOW, CALLER, GUARDS } guard;

static const char *const guard_names[GUARDS] = {
    [CALLEE] = "called function", [TYPE] = "type",   [FIELD] = "table layout",
    [BOUNDS] = "array bounds",    [VALUE] = "value", [OVERFLOW] = "integer overflow",
    [CALLER] = "caller"};

static uint8_t guard_of_op[256];
static _Atomic vms_label guard_reasons[1 << GUARDS];
static vms_label branch_reason, loop_reason;

static void name_guards(void) {
    for (unsigned op = 0; op < sizeof guard_of_op; op++) {
        const char *name = vmj_word(VMJ_IR_NAMES, op);
        guard_of_op[op] = op <= VMJ_IR_NOT_EQUAL       ? VALUE
                          : strcmp(name, "ABC") == 0   ? BOUNDS
                          : strcmp(name, "RETF") == 0  ? CALLER
                          : strcmp(name, "HREFK") == 0 ? FIELD
                          : strcmp(name, "LOOP") == 0  ? NONE
                          : strstr(name, "OV")         ? OVERFLOW
                                                       : TYPE;
    }
    branch_reason = vms_label_intern("a branch went the other way");
    loop_reason = vms_label_intern("a loop ended");
}

void vmj_guards_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, name_guards);
}

static unsigned guards_of(const vmj_trace *trace, const vmj_exit *exit) {
    unsigned guards = 0;
    for (unsigned at = exit->first_ir; at < exit->ir_end; at++) {
        const vmj_ir *ir = &trace->ir[at];
        if (!(ir->type & VMJ_IR_GUARD))
            continue;
        unsigned compared = ir->op == VMJ_IR_EQUAL ? ir->type & IR_TYPE : 0;
        bool callee = compared == IR_TYPE_FUNCTION ||
                      (compared && (trace->ir[ir->right].type & IR_TYPE) == IR_TYPE_PROTOTYPE);
        guards |= 1U << (callee ? CALLEE : guard_of_op[ir->op]);
    }
    return guards & ~(1U << NONE);
}

static vms_label describe_guards(unsigned guards) {
    char text[160] = "a guard failed";
    size_t length = strlen(text);
    const char *separator = ": ";
    for (unsigned left = guards; left; separator = left & (left - 1) ? ", " : " or ") {
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%s", separator,
                                   guard_names[__builtin_ctz(left)]);
        left &= left - 1;
    }
    return vms_label_intern(guards ? text : "the collector or the stack needed attention");
}

static bool ends_loop(vmj_instruction instruction) {
    return vmj_op(instruction) - vmj_layout.op_for_loop < LOOP_OPS;
}

void vmj_guard_explain(vmj_state *state, const vmj_trace *trace, const vmj_exit *exit,
                       vms_jit_event *event) {
    const vmj_instruction *position = exit->position;
    const vmj_instruction *origin = vmj_exit_origin(VMJ_AT_REST, trace, exit);
    const vmj_prototype *prototype = vmj_prototype_around(VMJ_AT_REST, origin);
    unsigned guards = guards_of(trace, exit);
    if (!prototype) {
        prototype = trace->prototype;
        origin = position = trace->start;
    }
    if (position > vmj_code_of(prototype) && ends_loop(position[-1]) &&
        !(guards & ~(1U << VALUE | 1U << BOUNDS))) {
        event->reason = loop_reason;
        origin = position - 1;
    } else if (origin != position && guards == 1U << VALUE) {
        event->reason = branch_reason;
    } else {
        origin = position;
        if (!guard_reasons[guards])
            guard_reasons[guards] = describe_guards(guards);
        event->reason = guard_reasons[guards];
    }
    vmj_frame frame = vmj_frame_of_prototype(prototype);
    event->fn = vmj_name(&state->namer, &frame);
    event->line = vmj_line_at(prototype, origin);
}

/* An object that is in several slots is made once. */
static bool is_first_use(const uint32_t *entries, unsigned index) {
    for (unsigned i = 0; i < index; i++)
        if (vmj_entry_ir(entries[i]) == vmj_entry_ir(entries[index]))
            return false;
    return true;
}

vmj_restored vmj_guard_restored(const vmj_trace *trace, const vmj_exit *exit) {
    const uint32_t *entries = exit->entries;
    vmj_restored restored = {{[VMS_DEOPT_COUNT] = 1}};
    uint8_t *counts = restored.counts;
    for (unsigned i = 0; i < exit->entry_count; i++) {
        unsigned ir = vmj_entry_ir(entries[i]);
        if (entries[i] & (VMJ_ENTRY_FRAME | VMJ_ENTRY_CONTINUATION | VMJ_ENTRY_UNCHANGED))
            counts[VMS_DEOPT_FRAMES] += vmj_entry_link(VMJ_AT_REST, trace, entries[i]) != 0;
        else if (ir < VMJ_FIRST_IR)
            counts[VMS_DEOPT_CONSTANTS]++;
        else if (trace->ir[ir].reg == REGISTER_SUNK)
            counts[VMS_DEOPT_OBJECTS] += is_first_use(entries, i);
        else
            counts[VMS_DEOPT_VALUES]++;
    }
    return restored;
}
