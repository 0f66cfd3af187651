#include "stack.h"

#include <vmscope/walks.h>

enum {
    MAX_CALL_DISTANCE = 0xff + 2,
    SPARE_SLOTS = 16,
    MAX_CODE_SIZE = 1 << 20, /* Ends a search through memory that was freed under it. */
    SEARCHED_C_FRAMES = 8
};

bool vmj_is_sound_base(vmj_access access, const vmj_coroutine *coroutine, const vmj_value *base) {
    vmj_value slot;
    /* A signal can arrive while a stack is being moved, so its memory may be gone. */
    return base > coroutine->stack + 1 && base <= coroutine->stack_end + SPARE_SLOTS &&
           (uintptr_t)base % sizeof *base == 0 &&
           (access != VMJ_INTERRUPTED || vms_read(&slot, base - 1, sizeof slot));
}

static inline uint32_t line_at(vmj_access access, const vmj_prototype *prototype, size_t position) {
    if (!prototype->lines || position >= prototype->code_size || prototype->first_line < 0)
        return 0;
    if (position-- == 0)
        return (uint32_t)prototype->first_line;
    const void *lines = prototype->lines;
    return (uint32_t)prototype->first_line +
           (prototype->line_count < 1 << 8 ? *VMJ_VIEW(access, uint8_t, (uint8_t *)lines + position)
            : prototype->line_count < 1 << 16
                ? *VMJ_VIEW(access, uint16_t, (uint16_t *)lines + position)
                : *VMJ_VIEW(access, uint32_t, (uint32_t *)lines + position));
}

uint32_t vmj_line_at(const vmj_prototype *prototype, const vmj_instruction *instruction) {
    return line_at(VMJ_AT_REST, prototype, (size_t)(instruction - vmj_code_of(prototype)));
}

static inline vmj_frame script_frame(vmj_access access, const vmj_prototype *address,
                                     const vmj_prototype *prototype) {
    const void *id = (const void *)((uintptr_t)prototype->source + offsetof(vmj_string, id));
    return (vmj_frame){.code = address,
                       .source = prototype->source,
                       .source_id = *VMJ_VIEW(access, uint32_t, id),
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

const vmj_prototype *vmj_prototype_around(vmj_access access, const vmj_instruction *instruction) {
    for (size_t steps = 0; steps < MAX_CODE_SIZE; steps++, instruction--) {
        unsigned op = vmj_op(*VMJ_VIEW(access, vmj_instruction, instruction));
        if (op >= vmj_layout.op_function)
            return op < vmj_layout.op_c_function ? (const vmj_prototype *)instruction - 1 : NULL;
    }
    return NULL;
}

void vmj_stack_push(vmj_stack *stack, vmj_frame frame) {
    if (VMS_UNLIKELY(frame.source == stack->own_source && frame.source)) {
        stack->depth -=
            stack->depth && stack->frames[stack->depth - 1].builtin == vmj_layout.builtin_pcall;
        return;
    }
    stack->truncated |= stack->depth == stack->capacity;
    if (!stack->truncated)
        stack->frames[stack->depth++] = frame;
}

const vmj_frame *vmj_innermost_script(const vmj_stack *stack) {
    for (uint32_t i = 0; i < stack->depth; i++)
        if (vmj_is_script(&stack->frames[i]))
            return &stack->frames[i];
    return NULL;
}

static inline size_t position_before(uintptr_t resume_at, const vmj_prototype *address) {
    return (resume_at - (uintptr_t)address - sizeof *address) / sizeof(vmj_instruction) - 1;
}

void vmj_stack_push_code(vmj_stack *stack, const vmj_instruction *instruction) {
    const vmj_prototype *address = vmj_prototype_around(stack->access, instruction);
    if (!address)
        return;
    const vmj_prototype *prototype = VMJ_VIEW(stack->access, vmj_prototype, address);
    vmj_frame frame = script_frame(stack->access, address, prototype);
    frame.line = line_at(stack->access, prototype, (size_t)(instruction - vmj_code_of(address)));
    stack->broken |= prototype->type != VMJ_PROTOTYPE;
    vmj_stack_push(stack, frame);
}

/* A Lua function that is under the compiler, a hook or a finaliser made no call, so no link says
 * where it is. The C frame of its interpreter does. While an error unwinds, those frames may have
 * been overwritten. */
static __attribute__((noinline)) size_t search_c_frames(vmj_access access, uintptr_t c_frame,
                                                        const vmj_prototype *address,
                                                        size_t code_size) {
    for (int i = 0; i < SEARCHED_C_FRAMES && c_frame; i++) {
        vmj_c_frame_links links;
        const vmj_c_frame_links *from = vmj_links_of(c_frame);
        if (access == VMJ_AT_REST)
            links = *from;
        else if (!vms_read(&links, from, sizeof links))
            break;
        if (position_before(links.saved_pc, address) < code_size)
            return position_before(links.saved_pc, address);
        c_frame = VMS__LUAJIT_LINKS_BEFORE_PC ? links.before : links.after;
    }
    return code_size;
}

const vmj_value *vmj_find_caller(const vmj_coroutine *coroutine, const vmj_value *link,
                                 vmj_value value) {
    size_t room = (size_t)(link - coroutine->stack);
    if (vmj_link_kind(value)) {
        size_t distance = value / sizeof value;
        return distance && distance < room ? link - distance : NULL;
    }
    /* One of the functions below must hold the call. */
    for (size_t below = 2; below <= MAX_CALL_DISTANCE && below + VMJ_FIRST_LINK <= room; below++) {
        if (!vmj_resumes_in(vmj_function_in(*(link - below - 1)), value))
            continue;
        size_t distance = vmj_call_distance(((const vmj_instruction *)(uintptr_t)value)[-1]);
        bool fits = distance + VMJ_FIRST_LINK <= room &&
                    vmj_resumes_in(vmj_function_in(*(link - distance - 1)), value);
        return fits ? link - distance : NULL;
    }
    return NULL;
}

static inline const vmj_value *caller_link(vmj_access access, const vmj_coroutine *coroutine,
                                           const vmj_value *link, vmj_value value) {
    if (access == VMJ_INTERRUPTED || vmj_link_kind(value))
        return vmj_find_caller(coroutine, link, value);
    /* Memory that is gone reads as zeroes, and a walk could step down through those for ever. */
    if (access == VMJ_FROM_OUTSIDE && !value)
        return NULL;
    const void *call = (const void *)(uintptr_t)(value - sizeof(vmj_instruction));
    size_t distance = vmj_call_distance(*VMJ_VIEW(access, vmj_instruction, call));
    return distance < (size_t)(link - coroutine->stack) ? link - distance : NULL;
}

static inline bool is_host_entry(const vmj_function *function, vmj_value link, ptrdiff_t slot) {
    return function->builtin == VMJ_C_FUNCTION && vmj_link_kind(link) == VMJ_LINK_PROTECTED_C &&
           slot == VMJ_FIRST_LINK;
}

bool vmj_is_bottom(const vmj_coroutine *coroutine, const vmj_value *link) {
    ptrdiff_t slot = link - coroutine->stack;
    return slot < VMJ_FIRST_LINK || (slot == VMJ_FIRST_LINK && vmj_function_in(link[-1]) &&
                                     is_host_entry(vmj_pointer(link[-1]), *link, slot));
}

static inline __attribute__((always_inline)) vmj_frame
running_script(vmj_stack *stack, vmj_access access, const vmj_coroutine *coroutine,
               const vmj_function *function, uintptr_t resume_at) {
    const vmj_prototype *address = (void *)((uintptr_t)function->code - sizeof *address);
    const vmj_prototype *prototype = VMJ_VIEW(access, vmj_prototype, address);
    stack->broken |= prototype->type != VMJ_PROTOTYPE;
    if (stack->broken)
        return (vmj_frame){0};
    vmj_frame frame = script_frame(access, address, prototype);
    size_t position = position_before(resume_at, address);
    if (position >= prototype->code_size && resume_at)
        position = search_c_frames(access, coroutine->c_frame, address, prototype->code_size);
    frame.line = line_at(access, prototype, position);
    return frame;
}

static inline __attribute__((always_inline)) void walk_frames(vmj_stack *stack, vmj_access access,
                                                              const vmj_coroutine *coroutine,
                                                              vmj_position at, uint32_t floor) {
    const vmj_value *link = at.base - 1;
    const vmj_value *lowest = coroutine->stack + (floor ? floor + 1 : VMJ_FIRST_LINK);
    while (link >= lowest && !stack->truncated && !stack->broken) {
        vmj_value callee = *VMJ_VIEW(access, vmj_value, link - 1);
        vmj_value value = *VMJ_VIEW(access, vmj_value, link);
        unsigned kind = vmj_link_kind(value);
        if (kind != VMJ_LINK_VARARG) {
            if (!at.skips_frame && vmj_function_in(callee)) {
                const vmj_function *function = VMJ_VIEW(access, vmj_function, vmj_pointer(callee));
                if (is_host_entry(function, value, link - coroutine->stack))
                    return;
                vmj_frame frame = function->builtin ? native_frame(function)
                                                    : running_script(stack, access, coroutine,
                                                                     function, at.resume_at);
                frame.slot = (uint32_t)(link - coroutine->stack);
                vmj_stack_push(stack, frame);
            }
            at.skips_frame = false;
            at.resume_at =
                kind == VMJ_LINK_CONTINUATION ? *VMJ_VIEW(access, vmj_value, link - 2) : value;
        }
        link = caller_link(access, coroutine, link, value);
        if (!link) {
            stack->broken = true;
            return;
        }
    }
}

vmj_position vmj_saved_position(vmj_access access, const vmj_coroutine *address) {
    const vmj_coroutine *coroutine = VMJ_VIEW(access, vmj_coroutine, address);
    vmj_position position = {.base = coroutine->base};
    if (coroutine->c_frame)
        position.resume_at =
            VMJ_VIEW(access, vmj_c_frame_links, vmj_links_of(coroutine->c_frame))->saved_pc;
    return position;
}

void vmj_stack_walk_one(vmj_stack *stack, const vmj_coroutine *address, vmj_position position,
                        uint32_t floor) {
    const vmj_coroutine *coroutine = VMJ_VIEW(stack->access, vmj_coroutine, address);
    if (!vmj_is_sound_base(stack->access, coroutine, position.base))
        stack->broken = true;
    else if (stack->access == VMJ_AT_REST) /* The common case gets code of its own. */
        walk_frames(stack, VMJ_AT_REST, coroutine, position, floor);
    else
        walk_frames(stack, stack->access, coroutine, position, floor);
}

static bool is_active(const vmj_global *global, const vmj_coroutine *coroutine) {
    return coroutine->type == VMJ_COROUTINE && coroutine->global == global && coroutine->c_frame;
}

/* The coroutine that `address` is resuming from Lua, or NULL. */
static const vmj_coroutine *resumed_by(vmj_access access, const vmj_coroutine *address) {
    const vmj_coroutine *resumer = VMJ_VIEW(access, vmj_coroutine, address);
    if (!vmj_is_sound_base(access, resumer, resumer->base))
        return NULL;
    const vmj_function *function = vmj_function_in(*VMJ_VIEW(access, vmj_value, resumer->base - 2));
    if (!function)
        return NULL;
    uint8_t builtin = *VMJ_VIEW(access, uint8_t, &function->builtin);
    if (builtin != vmj_layout.builtin_resume && builtin != vmj_layout.builtin_wrapped)
        return NULL;
    vmj_value held =
        *VMJ_VIEW(access, vmj_value,
                  builtin == vmj_layout.builtin_resume ? resumer->base : function->upvalues);
    return vmj_holds(held, VMJ_COROUTINE) ? vmj_pointer(held) : NULL;
}

/* The one that C has resumed from `resumer`, or NULL. `*place` is where to look in `turns`. */
static const vmj_coroutine *resumed_from_c(vmj_access access, const vmj_global *global,
                                           const vmj_turns *turns, const vmj_coroutine *resumer,
                                           uint32_t *place) {
    uint32_t length = *VMJ_VIEW(access, uint32_t, &turns->chain.length), at = *place;
    const void *const *members = (const void *const *)turns->chain.members;
    while (at + 1 < length && *VMJ_VIEW(access, uintptr_t, members + at) != (uintptr_t)resumer)
        at++;
    if (++at >= length)
        return NULL;
    *place = at;
    const vmj_coroutine *next = (const void *)*VMJ_VIEW(access, uintptr_t, members + at);
    bool stands = *VMJ_VIEW(access, vmj_turn_kind, &turns->kinds[at]) == VMJ_TURN_YIELDED_TO_RESUME;
    return stands || is_active(global, VMJ_VIEW(access, vmj_coroutine, next)) ? next : NULL;
}

/* After a callback on `outer`, LuaJIT still calls that the running coroutine. The machine's stack
 * says which of the two was entered last. */
static bool was_entered_later(vmj_access access, const vmj_coroutine *inner,
                              const vmj_coroutine *outer) {
    uintptr_t inner_frame = VMJ_VIEW(access, vmj_coroutine, inner)->c_frame;
    uintptr_t outer_frame = VMJ_VIEW(access, vmj_coroutine, outer)->c_frame;
    return inner_frame && (!outer_frame || inner_frame < outer_frame);
}

void vmj_chain_find(vmj_chain *chain, vmj_global *global, const vmj_turns *turns,
                    const vmj_coroutine *running, vmj_access access) {
    chain->length = 0;
    const vmj_coroutine *main = (const void *)*VMJ_VIEW(access, uintptr_t, &global->main);
    const vmj_coroutine *member = main;
    uint32_t place = 0;
    bool has_passed_running = false;
    do {
        chain->members[chain->length++] = member;
        has_passed_running |= member == running;
        /* Only C code, such as an event loop, runs on after a callback without setting it. */
        if (member == running &&
            (member != main || *VMJ_VIEW(access, int32_t, &global->activity) != VMJ_IN_C))
            return;
        const vmj_coroutine *next = resumed_by(access, member);
        if (!next || !is_active(global, VMJ_VIEW(access, vmj_coroutine, next)))
            next = turns ? resumed_from_c(access, global, turns, member, &place) : NULL;
        if (has_passed_running && (!next || !was_entered_later(access, next, member)))
            return;
        member = next;
    } while (member && chain->length < VMJ_MAX_NESTING - 1);
    vmj_coroutine copy;
    if (!has_passed_running && running && vms_read(&copy, running, sizeof copy) &&
        is_active(global, &copy))
        chain->members[chain->length++] = running;
}

void vmj_stack_walk_chain(vmj_stack *stack, const vmj_chain *chain, vmj_position position) {
    vmj_stack_walk_one(stack, chain->members[chain->length - 1], position, 0);
    for (uint32_t i = chain->length - 1; i-- > 0;)
        vmj_stack_walk_one(stack, chain->members[i],
                           vmj_saved_position(stack->access, chain->members[i]), 0);
}

void vmj_stack_walk(vmj_stack *stack, vmj_global *global, const vmj_turns *turns,
                    const vmj_coroutine *running) {
    vmj_chain chain;
    vmj_chain_find(&chain, global, turns, running, stack->access);
    vmj_stack_walk_chain(stack, &chain,
                         vmj_saved_position(stack->access, chain.members[chain.length - 1]));
}
