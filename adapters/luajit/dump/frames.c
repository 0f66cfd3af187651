/* The frames of another process's LuaJIT coroutines, by the adapter's own walks from outside. */
#include <lua/dump/exports.h>
#include <lua/dump/names.h>
#include <vmscope/walks.h>

#include "../snapshots.h"
#include "states.h"

enum { WORD = sizeof(uintptr_t), SEARCHED_BYTES = 4096, MOST_TRACES = 1 << 16, HELPER_BYTES = 64 };

/* The walks read through these two. */
void vmj_outside_copy(void *to, const void *from, size_t size) { vmd_read(to, from, size); }
bool vms_read(void *into, const void *from, size_t size) { return vmd_read(into, from, size); }

static bool read_trace(uintptr_t traces, size_t number, vmj_trace *trace) {
    return VMD_READ(*trace, vmd_word(traces, (ptrdiff_t)number * WORD)) &&
           trace->type == VMJ_TRACE && trace->number == number;
}

/* The state names the trace that was entered, and a side trace may be running. */
static bool find_trace(uintptr_t global, int32_t entered, uintptr_t ip, vmj_trace *trace) {
    for (size_t at = vmj_layout.execution_offset; at < SEARCHED_BYTES; at += WORD) {
        uintptr_t traces = vmd_word(global, (ptrdiff_t)at);
        if (!read_trace(traces, (size_t)entered, trace))
            continue;
        /* The next free number, and then the size of the array. */
        size_t count = vmd_word(global, (ptrdiff_t)at + WORD) >> 32;
        vmj_trace other;
        for (size_t i = 1; ip - trace->code >= trace->code_size && i < count && i < MOST_TRACES;
             i++)
            if (read_trace(traces, i, &other) && ip - other.code < other.code_size)
                *trace = other;
        return true;
    }
    return false;
}

static const void *code_at(const vmj_value *base) {
    vmj_value slot = vmd_word((uintptr_t)base, -2 * WORD);
    vmj_function function;
    return vmj_holds(slot, VMJ_FUNCTION) && VMD_READ(function, vmj_pointer(slot))
               ? (const void *)identity_of(&function)
               : NULL;
}

static bool executes(const vmj_value *base, uintptr_t pc) {
    vmj_prototype prototype;
    uintptr_t address = (uintptr_t)code_at(base);
    return VMD_READ(prototype, address) && prototype.type == VMJ_PROTOTYPE &&
           pc - address - sizeof prototype <= prototype.code_size * sizeof(vmj_instruction);
}

/* Compiled code and the interpreter keep their place in registers. The stack is read a moment after
 * those, and is taken only if it still agrees with them. */
static bool place_running(vmj_stack *stack, const vmj_coroutine *coroutine,
                          const vmd_os_thread *thread, vmj_position *at, const char **caveat) {
    uintptr_t global = (uintptr_t)coroutine->global;
    int32_t activity = (int32_t)VMD_FIELD(global, vmj_global, activity);
    vmd_registers registers = {0};
    if (activity < VMJ_INTERPRETING)
        return true;
    vmd->registers(vmd, thread, &registers);
    vmd->forget(vmd);
    activity = (int32_t)VMD_FIELD(global, vmj_global, activity);
    vmj_trace trace;
    if (activity >= 0) {
        at->base = (const vmj_value *)VMD_FIELD(global + vmj_layout.execution_offset, vmj_execution,
                                                trace_base);
        at->resume_at = 0;
        at->skips_frame = find_trace(global, activity, registers.ip, &trace) && registers.ip &&
                          vmj_trace_push_running(stack, &trace, coroutine, registers.ip);
        *caveat = at->skips_frame
                      ? "it runs compiled code, so inlined functions may be missing"
                      : "it runs compiled code, whose line and inlined functions are unknown";
        return !at->skips_frame ||
               (stack->depth && stack->frames[stack->depth - 1].code == code_at(at->base));
    }
    /* Some helpers find the base in the frame pointer. */
    const uintptr_t bases[] = {registers.luajit_base, registers.fp};
    for (size_t i = 0; i < sizeof bases / sizeof *bases; i++)
        if (executes((const vmj_value *)bases[i], registers.luajit_pc)) {
            *at = (vmj_position){(const vmj_value *)bases[i], registers.luajit_pc, false};
            return true;
        }
    /* Before it calls C, the interpreter stores its base. A few helpers are the exception, and they
     * return at once. */
    if (activity < VMJ_INTERPRETING || (!thread->is_running && registers.sp &&
                                        registers.sp + HELPER_BYTES < vmj_c_frame_of(coroutine)))
        return true;
    *caveat = "the interpreter's registers are unknown, so this is where it last called out";
    return !registers.luajit_pc;
}

/* The built-in that calls through the FFI has the address in its first argument. */
static const char *foreign_name(const vmj_coroutine *coroutine, const vmj_frame *frame) {
    vmj_value called = vmd_word((uintptr_t)coroutine->stack, (ptrdiff_t)(frame->slot + 1) * WORD);
    const char *name =
        frame->slot && vmj_holds(called, VMJ_CDATA)
            ? vmd->function_name(vmd, vmd_word((uintptr_t)vmj_pointer(called), 2 * WORD))
            : NULL;
    return name ? name : "(built-in)";
}

static vmd_frame describe(uintptr_t state, const vmj_coroutine *coroutine, const vmj_frame *frame) {
    if (vmj_is_script(frame)) {
        script_function function = {
            (uintptr_t)frame->code,
            (uintptr_t)frame->source + sizeof(vmj_string),
            (uint32_t)VMD_FIELD(frame->source, vmj_string, length),
            frame->first_line,
            (int)((unsigned)frame->first_line + (unsigned)frame->line_count),
            frame->parameters};
        vmd_frame shown = names_of_script(state, &function);
        return (vmd_frame){shown.name, shown.file ? shown.file : "?", frame->line};
    }
    const char *name =
        exports_name_of(state, frame->code ? (uintptr_t)frame->code : frame->builtin);
    /* What coroutine.wrap makes is the built-in before it. */
    if (!name && !frame->code && frame->builtin + 1u == exports_find(state, "coroutine.wrap"))
        name = "(wrapped coroutine)";
    name = name ? name : vmd->function_name(vmd, (uintptr_t)frame->code);
    return (vmd_frame){.name = name ? name : foreign_name(coroutine, frame)};
}

bool vm_push_frames(uintptr_t address, const vmd_os_thread *thread, const char **caveat) {
    static vmj_frame frames[VMD_MOST_FRAMES];
    vmj_stack stack = {.frames = frames, .capacity = VMD_MOST_FRAMES, .access = VMJ_FROM_OUTSIDE};
    uintptr_t state = vm_state_of(address);
    vmj_coroutine coroutine;
    if (!state || !states_measure(state) || !VMD_READ(coroutine, address))
        return false;
    vmj_position at = vmj_saved_position(VMJ_FROM_OUTSIDE, (const vmj_coroutine *)address);
    bool is_placed = !thread || place_running(&stack, &coroutine, thread, &at, caveat);
    vmj_stack_walk_one(&stack, (const vmj_coroutine *)address, at, 0);
    for (uint32_t i = 0; i < stack.depth; i++)
        vmd_push(describe(state, &coroutine, &frames[i]));
    return is_placed && !stack.broken;
}
