#include "sampler.h"

#include "arrival.h"
#include "cycles.h"
#include "doorbell.h"
#include "exports.h"
#include "held_ids.h"
#include "registers.h"
#include "running_trace.h"
#include "snapshots.h"
#include "state.h"
#include "trace_code.h"

static vmj_namer namer;
static vms_fn exit_phase;

/* What a sample shows. `state` is NULL if that is not recorded in full, and may then be gone. */
typedef struct subject {
    vmj_global *global;
    vmj_state *state;
    bool may_be_closed; /* Only the thread's own state is sure to outlast the walk. */
} subject;

static const vmj_turns *turns_of(subject of) { return of.state ? &of.state->turns : NULL; }

static vms_fn phase_of(const vmj_global *global) {
    if (global->activity == VMJ_COLLECTING || (global->hook_flags & VMJ_HOOK_FINALISING))
        return VMS_FN_GC;
    if (global->activity < VMJ_EXITING || (global->dispatch_flags & VMJ_DISPATCH_RECORDING))
        return VMS_FN_COMPILE;
    return global->activity == VMJ_EXITING ? exit_phase : 0;
}

static bool push_collecting_trace(vmj_stack *stack, subject of, const vmj_coroutine *coroutine) {
    for (size_t i = 0; of.state && i < VMJ_RECENT_TRACES; i++) {
        const vmj_trace *trace = vmj_trace_numbered(of.global, of.state->recent_traces[i]);
        if (trace && vmj_trace_push_running(stack, trace, coroutine, 0))
            return true;
    }
    return false;
}

/* True if it found the frames that the trace has inlined, and the one that it runs in. */
static bool push_interrupted_trace(vmj_stack *stack, subject of, const vmj_coroutine *coroutine,
                                   const vms_walk *walk) {
    const vmj_global *global = of.global;
    if (global->activity == VMJ_COLLECTING)
        return push_collecting_trace(stack, of, coroutine);
    uintptr_t address = walk->address;
    const vmj_trace *trace = vmj_running_trace(global, coroutine, walk->registers, &address);
    if (!trace)
        return false;
    if (of.state)
        of.state->recent_traces[trace->number % VMJ_RECENT_TRACES] = trace->number;
    if (of.state && (of.state->features & VMS_RECORD_NATIVE))
        vmj_trace_code_notice(trace);
    if (walk->address - trace->code >= trace->code_size)
        vmj_stack_push(stack,
                       (vmj_frame){.kind = VMJ_FRAME_FOREIGN, .code = (void *)walk->address});
    return vmj_trace_push_running(stack, trace, coroutine, address);
}

/* Nothing may be read plainly before it is known that no other thread is changing it. */
static bool runs_here(subject of, const void *registers) {
    if (!of.may_be_closed && of.global->main->c_frame)
        return vmj_registers_run(registers, of.global->main);
    vmj_coroutine outermost;
    return vmj_read_outermost(of.global, &outermost) && vmj_registers_run(registers, &outermost);
}

static void walk_interrupted(vmj_stack *stack, subject of, const vms_walk *walk) {
    if (!runs_here(of, walk->registers))
        return;
    vmj_global *global = of.global;
    const vmj_execution *execution = vmj_execution_of(global);
    vms_fn phase = of.state && of.state->busy ? VMS_FN_PROFILER : phase_of(global);
    if (of.state)
        vmj_cycles_sample(of.state, phase == VMS_FN_GC);
    if (phase)
        vmj_stack_push(stack, (vmj_frame){.kind = VMJ_FRAME_PHASE, .line = phase});
    if (phase == VMS_FN_PROFILER)
        return;
    vmj_chain chain;
    vmj_chain_find(&chain, global, turns_of(of), execution->running, VMJ_INTERRUPTED);
    const vmj_coroutine *coroutine = chain.members[chain.length - 1];
    bool is_wanted = of.state ? of.state->is_due : vmj_attach_is_on;
    if (is_wanted && !phase &&
        (global->activity >= 0 || vmj_registers_interpret(walk->registers, coroutine)))
        vmj_doorbell_interrupt(global);
    if (execution->trace_base) {
        bool placed = push_interrupted_trace(stack, of, coroutine, walk);
        vmj_stack_walk_compiled(stack, &chain, execution->trace_base, placed);
    } else if (vmj_registers_run(walk->registers, coroutine)) {
        vmj_stack_walk_chain(stack, &chain, vmj_registers_position(walk->registers, coroutine));
    } else { /* An error is unwinding it. */
        vmj_stack_walk_chain(stack, &chain, vmj_saved_position(VMJ_INTERRUPTED, coroutine));
    }
}

static bool push_waiting_trace(vmj_stack *stack, const vmj_global *global,
                               const vmj_coroutine *coroutine) {
    int32_t number = *VMJ_VIEW(stack->access, int32_t, &global->activity);
    if (number <= 0)
        return false;
    vmj_stack_push(stack, (vmj_frame){.kind = VMJ_FRAME_FOREIGN});
    const char *array = (const char *)global + vmj_layout.traces_offset;
    const uintptr_t *traces = (const uintptr_t *)*VMJ_VIEW(stack->access, uintptr_t, array);
    const void *trace = (const void *)*VMJ_VIEW(stack->access, uintptr_t, traces + number);
    return vmj_trace_push_running(stack, VMJ_VIEW(stack->access, vmj_trace, trace),
                                  VMJ_VIEW(stack->access, vmj_coroutine, coroutine), 0);
}

static void walk_waiting(vmj_stack *stack, subject of) {
    vmj_global *global = of.global;
    if (of.may_be_closed && !vmj_read_main(global, &(vmj_coroutine){0}))
        return;
    vmj_outside_begin();
    const vmj_execution *execution =
        VMJ_VIEW(VMJ_FROM_OUTSIDE, vmj_execution, vmj_execution_of(global));
    vmj_chain chain;
    vmj_chain_find(&chain, global, turns_of(of), execution->running, VMJ_FROM_OUTSIDE);
    const vmj_coroutine *coroutine = chain.members[chain.length - 1];
    if (execution->trace_base)
        vmj_stack_walk_compiled(stack, &chain, execution->trace_base,
                                push_waiting_trace(stack, global, coroutine));
    else
        vmj_stack_walk_chain(stack, &chain, vmj_saved_position(VMJ_FROM_OUTSIDE, coroutine));
}

/* Its `global` is NULL if there is nothing to show. */
static subject subject_of(const vms_thread *thread) {
    vmj_state *state = vmj_state_of_thread(thread);
    if (!state)
        return (subject){vms_thread_data(thread), NULL, true};
    vmj_global *guest = state->binding.guest;
    if (guest)
        return (subject){guest, vmj_state_at(guest), true};
    return (subject){state->binding.is_bound ? state->global : NULL, state, false};
}

bool vmj_sampler_walk(void *context, vms_thread *thread, vms_walk *walk) {
    (void)context;
    subject of = subject_of(thread);
    vmj_stack stack = {walk->frames, (uint32_t)walk->capacity,
                       walk->registers ? VMJ_INTERRUPTED : VMJ_FROM_OUTSIDE,
                       .own_source = of.state ? of.state->own_source : NULL};
    if (of.global && walk->registers)
        walk_interrupted(&stack, of, walk);
    else if (of.global)
        walk_waiting(&stack, of);
    bool has_phase = stack.depth && stack.frames[0].kind == VMJ_FRAME_PHASE;
    walk->depth = stack.broken ? has_phase : stack.depth;
    walk->is_cut = stack.truncated && !stack.broken;
    /* With no frame, the host is in its own loop, between two calls of Lua. */
    if (!walk->registers && !stack.depth)
        walk->state = VMS_STATE_IDLE;
    return !stack.broken || has_phase;
}

bool vmj_sampler_name(void *context, vms_thread *thread, vms_naming *naming) {
    (void)context;
    vmj_state *state = vmj_state_of_thread(thread);
    const vmj_frame *frames = naming->frames;
    if (naming->entries)
        vmj_trace_code_map();
    for (size_t i = 0; state && i < naming->depth; i++)
        if (frames[i].builtin == VMJ_C_FUNCTION)
            vmj_exports_name(&state->exports, vmj_name(&namer, &frames[i]), frames[i].code);
    naming->stack_depth = vmj_name_frames(&namer, naming->frames, naming->depth, naming->stack);
    return true;
}

static void renew_names(void *context) {
    vmj_namers_begin_term();
    vmj_namer_renew(context);
    vmj_held_ids_renew();
}

const vms_lessee vmj_lessee = {renew_names, &namer};

void vmj_sampler_open(void) {
    vmj_namer_open(&namer, &vmj_lessee);
    exit_phase = vms_fn_intern(VMS_KIND_PHASE, "(trace exit)", NULL, 0);
}

void vmj_sampler_close(void) {
    vmj_namer_close(&namer);
    vmj_namer_forget_symbols();
    vmj_exports_close();
}
