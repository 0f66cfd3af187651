#include "sampler.h"

#include "adapter.h"
#include "cycles.h"
#include "exports.h"
#include "registers.h"
#include "snapshots.h"
#include "trace_code.h"

enum { RECENT_TRACES = 16 };

static vmj_namer namer;
static vms_fn exit_phase;

/* The collector overwrites the number of the trace that called it, so that trace is looked for
 * among those that samples have found running. */
static int32_t recent_traces[RECENT_TRACES];

static vms_fn phase_of(const vmj_global *global) {
    if (global->activity == VMJ_COLLECTING || (global->hook_flags & VMJ_HOOK_FINALISING))
        return VMS_FN_GC;
    if (global->activity < VMJ_EXITING || (global->dispatch_flags & VMJ_DISPATCH_RECORDING))
        return VMS_FN_COMPILE;
    return global->activity == VMJ_EXITING ? exit_phase : 0;
}

static bool push_collecting_trace(vmj_stack *stack, const vmj_global *global,
                                  const vmj_coroutine *coroutine) {
    for (size_t i = 0; i < RECENT_TRACES; i++) {
        const vmj_trace *trace = vmj_trace_numbered(global, recent_traces[i]);
        if (trace && vmj_trace_push_running(stack, trace, coroutine, 0))
            return true;
    }
    return false;
}

/* True if it found the frames that the trace has inlined, and the one that it runs in. */
static bool push_interrupted_trace(vmj_stack *stack, const vmj_global *global,
                                   const vmj_coroutine *coroutine, uintptr_t address) {
    if (global->activity == VMJ_COLLECTING)
        return push_collecting_trace(stack, global, coroutine);
    const vmj_trace *trace = vmj_trace_numbered(global, global->activity);
    if (!trace)
        return false;
    recent_traces[trace->number % RECENT_TRACES] = trace->number;
    if (vmj.features & VMS_RECORD_NATIVE)
        vmj_trace_code_notice(trace);
    if (address - trace->code >= trace->code_size)
        vmj_stack_push(stack, (vmj_frame){.kind = VMJ_FRAME_FOREIGN, .code = (void *)address});
    return vmj_trace_push_running(stack, trace, coroutine, address);
}

static void walk_interrupted(vmj_stack *stack, vmj_global *global, const vms_walk *walk) {
    /* Nothing else may be read before it is known that no other thread is changing it. */
    vmj_coroutine outermost = *global->main;
    const vmj_execution *execution = vmj_execution_of(global);
    if (!outermost.c_frame && (!vms_read(&outermost, execution->running, sizeof outermost) ||
                               outermost.type != VMJ_COROUTINE))
        return;
    if (!vmj_registers_run(walk->registers, &outermost))
        return;

    vms_fn phase = vmj.busy ? VMS_FN_PROFILER : phase_of(global);
    vmj_cycles_sample(phase == VMS_FN_GC);
    if (phase)
        vmj_stack_push(stack, (vmj_frame){.kind = VMJ_FRAME_PHASE, .line = phase});
    if (phase == VMS_FN_PROFILER)
        return;
    vmj_chain chain;
    vmj_chain_find(&chain, global, execution->running, VMJ_INTERRUPTED);
    const vmj_coroutine *coroutine = chain.members[chain.length - 1];
    if (execution->trace_base) {
        bool placed = push_interrupted_trace(stack, global, coroutine, walk->address);
        vmj_stack_walk_compiled(stack, &chain, execution->trace_base, placed);
    } else if (vmj_registers_run(walk->registers, coroutine)) {
        vmj_stack_walk_chain(stack, &chain, vmj_registers_position(walk->registers, coroutine));
    } else { /* An error is unwinding it. */
        vmj_stack_walk_chain(stack, &chain, vmj_saved_position(VMJ_INTERRUPTED, coroutine));
    }
}

static bool push_waiting_trace(vmj_stack *stack, const vmj_global *global,
                               const vmj_coroutine *coroutine) {
    int32_t number = __atomic_load_n(&global->activity, __ATOMIC_RELAXED);
    if (number <= 0)
        return false;
    vmj_stack_push(stack, (vmj_frame){.kind = VMJ_FRAME_FOREIGN});
    const char *array = (const char *)global + vmj_layout.traces_offset;
    const uintptr_t *traces = (const uintptr_t *)*VMJ_VIEW(stack->access, uintptr_t, array);
    const void *trace = (const void *)*VMJ_VIEW(stack->access, uintptr_t, traces + number);
    return vmj_trace_push_running(stack, VMJ_VIEW(stack->access, vmj_trace, trace),
                                  VMJ_VIEW(stack->access, vmj_coroutine, coroutine), 0);
}

static void walk_waiting(vmj_stack *stack, vmj_global *global) {
    vmj_outside_begin();
    const vmj_execution *execution =
        VMJ_VIEW(VMJ_FROM_OUTSIDE, vmj_execution, vmj_execution_of(global));
    vmj_chain chain;
    vmj_chain_find(&chain, global, execution->running, VMJ_FROM_OUTSIDE);
    const vmj_coroutine *coroutine = chain.members[chain.length - 1];
    if (execution->trace_base)
        vmj_stack_walk_compiled(stack, &chain, execution->trace_base,
                                push_waiting_trace(stack, global, coroutine));
    else
        vmj_stack_walk_chain(stack, &chain, vmj_saved_position(VMJ_FROM_OUTSIDE, coroutine));
}

bool vmj_sampler_walk(void *context, vms_thread *thread, vms_walk *walk) {
    (void)context;
    vmj_stack stack = {walk->frames, (uint32_t)walk->capacity,
                       .access = walk->registers ? VMJ_INTERRUPTED : VMJ_FROM_OUTSIDE};
    if (walk->registers)
        walk_interrupted(&stack, vms_thread_data(thread), walk);
    else
        walk_waiting(&stack, vms_thread_data(thread));
    bool has_phase = stack.depth && stack.frames[0].kind == VMJ_FRAME_PHASE;
    walk->depth = stack.broken ? has_phase : stack.depth;
    walk->is_cut = stack.truncated && !stack.broken;
    /* With no frame, the host is in its own loop, between two calls of Lua. */
    if (!walk->registers && !stack.depth)
        walk->state = VMS_STATE_IDLE;
    return !stack.broken || has_phase;
}

bool vmj_sampler_name(void *context, vms_thread *thread, vms_naming *naming) {
    (void)context, (void)thread;
    const vmj_frame *frames = naming->frames;
    if (naming->entries)
        vmj_trace_code_map();
    for (size_t i = 0; i < naming->depth; i++)
        if (frames[i].builtin == VMJ_C_FUNCTION)
            vmj_exports_name(vmj_name(&namer, &frames[i]), frames[i].code);
    naming->stack_depth = vmj_name_frames(&namer, naming->frames, naming->depth, naming->stack);
    return true;
}

void vmj_sampler_open(lua_State *L) {
    vmj_exports_open(L);
    vmj_namer_open(&namer);
    exit_phase = vms_fn_intern(VMS_KIND_PHASE, "(trace exit)", NULL, 0);
    memset(recent_traces, 0, sizeof recent_traces);
}

void vmj_sampler_close(void) {
    vmj_namer_close(&namer);
    vmj_exports_close();
}
