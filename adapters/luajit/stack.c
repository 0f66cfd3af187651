#include "stack.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { FIRST_LINK = 3, MAX_CALL_DISTANCE = 0xff + 2, SPARE_SLOTS = 16 };

/* `from` itself, or a copy in `buffer` if the VM may free it meanwhile. */
static inline const void *view(vmj_access access, const void *from, void *buffer, size_t size) {
    if (access != VMJ_FROM_OUTSIDE)
        return from;
    vmj_copy_safely(buffer, from, size);
    return buffer;
}

#define VIEW(access, type, from) ((const type *)view(access, from, &(type){0}, sizeof(type)))

static bool is_mapped(const void *start, size_t size) {
    int saved_errno = errno;
    uintptr_t offset = (uintptr_t)start & (getauxval(AT_PAGESZ) - 1);
    bool mapped = msync((char *)start - offset, size + offset, MS_ASYNC) == 0;
    errno = saved_errno;
    return mapped;
}

/* A signal can arrive while a stack is being moved, so its memory may be gone. */
static bool has_sound_base(vmj_access access, const vmj_coroutine *coroutine,
                           const vmj_value *base) {
    return base > coroutine->stack + 1 && base <= coroutine->stack_end + SPARE_SLOTS &&
           (access != VMJ_INTERRUPTED ||
            is_mapped(coroutine->stack, (size_t)(base + 1 - coroutine->stack) * sizeof *base));
}

static uint32_t line_at(vmj_access access, const vmj_prototype *prototype, size_t position) {
    if (!prototype->lines || position >= prototype->code_size)
        return 0;
    if (position-- == 0)
        return (uint32_t)prototype->first_line;
    const void *lines = prototype->lines;
    return (uint32_t)prototype->first_line +
           (prototype->line_count < 1 << 8 ? *VIEW(access, uint8_t, (uint8_t *)lines + position)
            : prototype->line_count < 1 << 16
                ? *VIEW(access, uint16_t, (uint16_t *)lines + position)
                : *VIEW(access, uint32_t, (uint32_t *)lines + position));
}

uint32_t vmj_line_at(const vmj_prototype *prototype, const vmj_instruction *instruction) {
    return line_at(VMJ_AT_REST, prototype, (size_t)(instruction - vmj_code_of(prototype)));
}

static inline vmj_frame script_frame(vmj_access access, const vmj_prototype *address,
                                     const vmj_prototype *prototype) {
    return (vmj_frame){.code = address,
                       .source = prototype->source,
                       .source_id = *VIEW(access, uint32_t, &prototype->source->id),
                       .first_line = prototype->first_line,
                       .line_count = prototype->line_count,
                       .code_size = prototype->code_size,
                       .parameters = prototype->parameters};
}

static inline vmj_frame native_frame(const vmj_function *function) {
    bool plain = function->builtin == VMJ_C_FUNCTION;
    return (vmj_frame){.code = plain ? (void *)function->address : NULL,
                       .builtin = function->builtin};
}

vmj_frame vmj_frame_of_prototype(const vmj_prototype *prototype) {
    return script_frame(VMJ_AT_REST, prototype, prototype);
}

vmj_frame vmj_frame_of(const vmj_function *function) {
    return function->builtin ? native_frame(function)
                             : vmj_frame_of_prototype(vmj_prototype_of(function));
}

const vmj_prototype *vmj_prototype_around(const vmj_instruction *instruction) {
    while (vmj_op(*instruction) < vmj_layout.op_function)
        instruction--;
    bool written_in_lua = vmj_op(*instruction) < vmj_layout.op_c_function;
    return written_in_lua ? (const vmj_prototype *)instruction - 1 : NULL;
}

static inline vmj_frame *next_frame(vmj_stack *stack) {
    stack->truncated |= stack->depth == stack->capacity;
    return stack->truncated ? NULL : &stack->frames[stack->depth++];
}

static inline void push_script(vmj_stack *stack, vmj_access access, const vmj_prototype *address,
                               uintptr_t instruction) {
    const vmj_prototype *prototype = VIEW(access, vmj_prototype, address);
    vmj_frame *frame = next_frame(stack);
    if (!frame)
        return;
    *frame = script_frame(access, address, prototype);
    stack->broken |= prototype->type != VMJ_PROTOTYPE;
    /* A caller's line must not stand in for that of a function whose own is not known. */
    if (!stack->line && stack->line_frame + 1 == stack->depth) {
        size_t position = (instruction - (uintptr_t)(address + 1)) / sizeof(vmj_instruction);
        stack->line = line_at(access, prototype, position);
        stack->line_frame += prototype->first_line < 0;
    }
}

static inline void push_native(vmj_stack *stack, vmj_frame native) {
    vmj_frame *frame = next_frame(stack);
    if (frame)
        *frame = native;
    stack->line_frame += !stack->line && stack->line_frame + 1 == stack->depth;
}

void vmj_stack_push_code(vmj_stack *stack, const vmj_instruction *instruction) {
    const vmj_prototype *prototype = vmj_prototype_around(instruction);
    if (prototype)
        push_script(stack, VMJ_AT_REST, prototype, (uintptr_t)instruction);
}

void vmj_stack_push_builtin(vmj_stack *stack, uint8_t builtin) {
    push_native(stack, (vmj_frame){.builtin = builtin});
}

/* A stale link may point anywhere, so it is not followed. The collector keeps every function in a
 * stack alive, so those are safe to read, and one of them must hold the call. */
static size_t search_for_caller(const vmj_value *link, const vmj_value *lowest) {
    const vmj_instruction *call = (const vmj_instruction *)(uintptr_t)*link - 1;
    for (size_t distance = 2; distance <= MAX_CALL_DISTANCE && link - distance >= lowest;
         distance++) {
        vmj_value slot = *(link - distance - 1);
        const vmj_function *function = vmj_pointer(slot);
        if (vmj_holds(slot, VMJ_FUNCTION) && !function->builtin && call > function->code &&
            call < function->code + vmj_prototype_of(function)->code_size)
            return vmj_call_distance(*call);
    }
    return 0;
}

static inline size_t caller_distance(vmj_access access, const vmj_value *link, vmj_value value,
                                     const vmj_value *lowest) {
    if (vmj_link_kind(value))
        return value / sizeof value;
    if (access == VMJ_INTERRUPTED)
        return search_for_caller(link, lowest);
    return vmj_call_distance(*VIEW(access, vmj_instruction, (vmj_instruction *)value - 1));
}

static inline bool is_host_entry(const vmj_function *function, vmj_value link, ptrdiff_t slot) {
    return function->builtin == VMJ_C_FUNCTION && vmj_link_kind(link) == VMJ_LINK_PROTECTED_C &&
           slot == FIRST_LINK;
}

bool vmj_is_bottom(const vmj_coroutine *coroutine, const vmj_value *link) {
    ptrdiff_t slot = link - coroutine->stack;
    return slot < FIRST_LINK || (slot == FIRST_LINK && vmj_holds(link[-1], VMJ_FUNCTION) &&
                                 is_host_entry(vmj_pointer(link[-1]), *link, slot));
}

/* `resume_at` is the instruction after the one that the innermost frame is executing. */
static inline __attribute__((always_inline)) void
walk_frames(vmj_stack *stack, vmj_access access, const vmj_value *slots, const vmj_value *link,
            uintptr_t resume_at, uint32_t skipped) {
    while (link >= slots + FIRST_LINK && !stack->truncated && !stack->broken) {
        vmj_value callee = *VIEW(access, vmj_value, link - 1);
        vmj_value value = *VIEW(access, vmj_value, link);
        unsigned kind = vmj_link_kind(value);
        if (kind != VMJ_LINK_VARARG && skipped) {
            skipped--;
        } else if (kind != VMJ_LINK_VARARG && vmj_holds(callee, VMJ_FUNCTION)) {
            const vmj_function *function = VIEW(access, vmj_function, vmj_pointer(callee));
            if (is_host_entry(function, value, link - slots))
                return;
            if (function->builtin)
                push_native(stack, native_frame(function));
            else
                push_script(stack, access, vmj_prototype_of(function),
                            resume_at - sizeof(vmj_instruction));
            if (!stack->truncated)
                stack->frames[stack->depth - 1].slot = (uint32_t)(link - slots);
        }
        if (kind == VMJ_LINK_CONTINUATION)
            resume_at = *VIEW(access, vmj_value, link - 2);
        else if (kind != VMJ_LINK_VARARG)
            resume_at = kind ? 0 : value;
        size_t distance = caller_distance(access, link, value, slots + FIRST_LINK);
        stack->broken |= !distance || distance >= (size_t)(link - slots);
        link -= stack->broken ? 0 : distance;
    }
}

void vmj_stack_walk_from(vmj_stack *stack, const vmj_coroutine *coroutine, const vmj_value *link) {
    walk_frames(stack, VMJ_AT_REST, coroutine->stack, link, 0, 0);
}

static bool is_active(vmj_access access, const vmj_global *global, const vmj_coroutine *address) {
    const vmj_coroutine *coroutine = VIEW(access, vmj_coroutine, address);
    return coroutine->type == VMJ_COROUTINE && coroutine->global == global && coroutine->c_frame;
}

/* The coroutine that `address` is resuming from Lua, or NULL. */
static const vmj_coroutine *resumed_by(vmj_access access, const vmj_coroutine *address) {
    const vmj_coroutine *resumer = VIEW(access, vmj_coroutine, address);
    if (!has_sound_base(access, resumer, resumer->base))
        return NULL;
    vmj_value callee = *VIEW(access, vmj_value, resumer->base - 2);
    if (!vmj_holds(callee, VMJ_FUNCTION))
        return NULL;
    const vmj_function *function = vmj_pointer(callee);
    uint8_t builtin = *VIEW(access, uint8_t, &function->builtin);
    if (builtin != vmj_layout.builtin_resume && builtin != vmj_layout.builtin_wrapped)
        return NULL;
    vmj_value held =
        *VIEW(access, vmj_value,
              builtin == vmj_layout.builtin_resume ? resumer->base : function->upvalues);
    return vmj_holds(held, VMJ_COROUTINE) ? vmj_pointer(held) : NULL;
}

void vmj_chain_find(vmj_chain *chain, vmj_global *global, const vmj_coroutine *running,
                    vmj_access access) {
    chain->length = 0;
    const vmj_coroutine *member = global->main;
    do {
        chain->members[chain->length++] = member;
        if (member == running)
            return;
        member = resumed_by(access, member);
    } while (member && is_active(access, global, member) && chain->length < VMJ_MAX_NESTING - 1);
    if (running && is_active(VMJ_FROM_OUTSIDE, global, running))
        chain->members[chain->length++] = running;
}

void vmj_stack_walk(vmj_stack *stack, vmj_global *global, uint32_t skipped) {
    vmj_access access = stack->access;
    const vmj_execution *execution = vmj_execution_of(global);
    const vmj_value *trace_base = execution->trace_base;
    vmj_chain chain;
    vmj_chain_find(&chain, global, execution->running, access);
    for (uint32_t i = chain.length; i-- > 0; trace_base = NULL, skipped = 0) {
        const vmj_coroutine *coroutine = VIEW(access, vmj_coroutine, chain.members[i]);
        const vmj_value *base = trace_base ? trace_base : coroutine->base;
        const uintptr_t *c_frame = (const uintptr_t *)(coroutine->c_frame & ~(uintptr_t)3);
        uintptr_t resume_at = c_frame && !trace_base
                                  ? *VIEW(access, uintptr_t, c_frame + vmj_layout.saved_pc_index)
                                  : 0;
        if (!has_sound_base(access, coroutine, base))
            stack->broken = true;
        else if (access == VMJ_AT_REST) /* The common case gets code of its own. */
            walk_frames(stack, VMJ_AT_REST, coroutine->stack, base - 1, resume_at, skipped);
        else
            walk_frames(stack, access, coroutine->stack, base - 1, resume_at, skipped);
    }
}
