#include "running_trace.h"

enum { SEARCHED_WORDS = 64 };

/* As it lies in the compiler's state. */
typedef struct trace_list {
    const vmj_trace *const *traces;
    uint32_t next_free, size;
} trace_list;

static const vmj_trace *trace_around(const trace_list *list, uintptr_t address) {
    for (uint32_t i = 1; i < list->size; i++) {
        const vmj_trace *trace = list->traces[i];
        if (trace && address - trace->code < trace->code_size)
            return trace;
    }
    return NULL;
}

/* The trace's own part of the stack may hold return addresses of earlier calls. Most words lie
 * outside all machine code, and are spared the search. */
__attribute__((no_sanitize("address"))) static const vmj_trace *
find_calling_trace(const trace_list *list, uintptr_t c_frame, uintptr_t sp, uintptr_t *address) {
    uintptr_t lowest = UINTPTR_MAX, highest = 0;
    for (uint32_t i = 1; i < list->size; i++) {
        const vmj_trace *trace = list->traces[i];
        if (trace && trace->code < lowest)
            lowest = trace->code;
        if (trace && trace->code + trace->code_size > highest)
            highest = trace->code + trace->code_size;
    }
    const uintptr_t *word = (const uintptr_t *)c_frame - 1;
    for (size_t i = 0; c_frame && i < SEARCHED_WORDS && (uintptr_t)word >= sp; i++, word--) {
        uintptr_t call = vms__code_address(*word) - VMS__LUAJIT_CODE_UNIT;
        const vmj_trace *trace = call >= lowest && call < highest ? trace_around(list, call) : NULL;
        if (trace && (uintptr_t)word < c_frame - trace->c_stack_bytes) {
            *address = call;
            return trace;
        }
    }
    return NULL;
}

const vmj_trace *vmj_running_trace(const vmj_global *global, const vmj_coroutine *coroutine,
                                   const void *registers, uintptr_t *address) {
    if (VMS__LUAJIT_NAMES_TRACE || global->activity || !vmj_layout.traces_offset)
        return vmj_trace_numbered(global, global->activity);
    const trace_list *list = (const void *)((const char *)global + vmj_layout.traces_offset);
    vms__machine_state at =
        registers ? vms__machine_state_of(registers) : vms__machine_state_here();
    /* A function that has made no call of its own still has the return address in its register. */
    const uintptr_t places[] = {at.pc, vms__code_address(at.link) - VMS__LUAJIT_CODE_UNIT};
    for (size_t i = 0; registers && i < sizeof places / sizeof *places; i++) {
        const vmj_trace *trace = trace_around(list, places[i]);
        if (trace) {
            *address = places[i];
            return trace;
        }
    }
    return find_calling_trace(list, vmj_c_frame_of(coroutine), at.sp, address);
}
