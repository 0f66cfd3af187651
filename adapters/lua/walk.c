/* Lua does not record which coroutine runs, so the walk starts from the main one. A C function that
 * holds an active coroutine, as an argument or as its first upvalue, has resumed it, and that
 * coroutine's frames stand on top of the function's. Further frames of the resumer stand on top of
 * both: they are a callback, which an event loop in the coroutine has called. */
#include "walk.h"

#include "../../src/processor/machine.h"
#include "facts.h"
#include "reads.h"

#include <stdlib.h>

enum {
    SEARCHED_ARGUMENTS = 4,
    SEARCHED_STACK_WORDS = 96,
    /* A call, a return and a tail call change this many frames, one field at a time. */
    UNSTEADY_FRAMES = 2
};

typedef struct walker {
    const vml_state *state;
    vml_reader reader;
    vms_walk *walk;
    lua_State *running;
    lua_State *seen[VML_MAX_RESUMERS];
    size_t seen_count;
} walker;

static bool is_within(const vm_proto *proto, uintptr_t pc) {
    uintptr_t offset = pc - (uintptr_t)proto->code;
    return offset % sizeof *proto->code == 0 &&
           offset / sizeof *proto->code <= (uintptr_t)proto->code_count;
}

/* 5.1, 5.4 and 5.5 keep their position in a register, and save it only before a step that can fail.
 * It is a register that calls preserve, so a helper that needs it has pushed it on the C stack. */
static const vm_instruction *interrupted_pc(const walker *w, const vm_proto *proto,
                                            const vm_instruction *saved) {
    if (LUA_VERSION_NUM == 502 || LUA_VERSION_NUM == 503)
        return saved;
    uintptr_t preserved[VMS__MOST_REGISTERS];
    size_t count = vms__preserved_registers(w->walk->registers, preserved);
    for (size_t i = 0; i < count; i++)
        if (is_within(proto, preserved[i]))
            return (const vm_instruction *)preserved[i];
    const uintptr_t *c_stack = (const uintptr_t *)vms__machine_state_of(w->walk->registers).sp;
    uintptr_t word;
    for (int i = 0; i < SEARCHED_STACK_WORDS && VML_READ(&w->reader, word, c_stack + i); i++)
        if (is_within(proto, word))
            return (const vm_instruction *)word;
    return saved;
}

/* Only in 5.1 can a slot that is not yet in use point to a freed object. */
static inline bool read_object(const walker *w, void *into, const void *from, size_t size,
                               size_t level) {
    return LUA_VERSION_NUM == 501 && level == 0 ? vml_read_doubtful(&w->reader, into, from, size)
                                                : vml_read(&w->reader, into, from, size);
}

/* False if the frame is half made or half gone. Its time is then its caller's. */
static bool read_frame(const walker *w, const vm_value *function, size_t level, vml_walked *frame) {
    vm_closure closure;
    if (LUA_VERSION_NUM > 501 && function->tag == VM_LIGHT_FUNCTION) {
        *frame = (vml_walked){.code = function->pointer};
        return true;
    }
    if ((function->tag & VM_TAG_MASK) != LUA_TFUNCTION ||
        !read_object(w, &closure, function->pointer, sizeof closure, level) ||
        closure.tag != (function->tag & VM_VARIANT_MASK))
        return false;
    frame->code = closure.code;
    if (LUA_VERSION_NUM == 501 ? closure.is_native : closure.tag != LUA_TFUNCTION) {
        frame->pc = NULL;
        return true;
    }
    if (level >= UNSTEADY_FRAMES)
        return frame->pc != NULL;
    vm_proto proto;
    if (!read_object(w, &proto, closure.code, sizeof proto, level) || proto.tag != VM_TAG_PROTO)
        return false;
    if (w->walk->registers && !w->running)
        frame->pc = interrupted_pc(w, &proto, frame->pc);
    return is_within(&proto, (uintptr_t)frame->pc);
}

static bool walk_coroutine(walker *w, lua_State *L);

static bool walk_value(walker *w, const vm_value *slot) {
    vm_value value;
    return !VML_READ(&w->reader, value, slot) || (value.tag & VM_TAG_MASK) != LUA_TTHREAD ||
           walk_coroutine(w, value.pointer);
}

/* The arguments of the C function in `slot` end before `end`. */
static bool walk_resumed(walker *w, const vm_value *function, const vm_value *slot,
                         const vm_value *end) {
    vm_closure closure;
    const vm_value *upvalue = (const vm_value *)((const vm_closure *)function->pointer + 1);
    if (function->tag != VM_LIGHT_FUNCTION && VML_READ(&w->reader, closure, function->pointer) &&
        (LUA_VERSION_NUM > 501 || closure.upvalue_count) && !walk_value(w, upvalue))
        return false;
    for (int i = 1; i <= SEARCHED_ARGUMENTS && slot + i < end; i++)
        if (!walk_value(w, slot + i))
            return false;
    return true;
}

/* See vm_function for the offsets. NULL if `slot` is not on the thread's stack. */
static const vm_value *on_stack(const vm_thread *thread, const void *slot) {
    uintptr_t at = (uintptr_t)slot, stack = (uintptr_t)thread->stack;
    uintptr_t size = (uintptr_t)thread->stack_end - stack + VM_SPARE_SLOTS * sizeof(vm_value);
    if (LUA_VERSION_NUM >= 504 && at < size && at < stack)
        at += stack;
    return at - stack <= size && (at - stack) % sizeof(vm_value) == 0 ? (const vm_value *)at : NULL;
}

static bool is_new(walker *w, lua_State *L) {
    for (size_t i = 0; i < w->seen_count; i++)
        if (w->seen[i] == L)
            return false;
    if (w->seen_count == VML_MAX_RESUMERS)
        return false;
    w->seen[w->seen_count++] = L;
    return true;
}

static void add_frame(walker *w, lua_State *L, vml_walked frame) {
    vms_walk *walk = w->walk;
    if (!w->running)
        w->running = L;
    frame.slot = (uint32_t)w->state->slot;
    frame.serial = w->state->serial;
    if (walk->depth == walk->capacity)
        walk->is_cut = true;
    else
        ((vml_walked *)walk->frames)[walk->depth++] = frame;
}

/* While Lua moves a stack, the old one is freed before the pointers to it change. Any part of it
 * may have been mapped again for something else, so each page is tested anew in each walk. */
static bool walk_coroutine(walker *w, lua_State *L) {
    vm_thread thread;
    if (!VML_READ(&w->reader, thread, L) || thread.global != w->state->global ||
        lua_status((lua_State *)(void *)&thread) != 0 || !is_new(w, L))
        return true;
    const vm_value *end = on_stack(&thread, thread.top);
    const vm_call *at = thread.call;
    uintptr_t tested_page = 0;
    for (size_t level = 0; !w->walk->is_cut; level++) {
        vm_call call;
        if (!read_object(w, &call, at, sizeof call, level))
            return false;
#if LUA_VERSION_NUM == 501
        if ((uintptr_t)at - (uintptr_t)thread.first_call > VM_MOST_CALLS * sizeof call)
            return false;
        if (at-- == thread.first_call)
            break;
        vml_walked frame = {.pc = level ? call.pc : thread.pc};
#else
        if (!(at = call.previous))
            break;
        vml_walked frame = {.pc = call.pc};
#endif
        vm_value function;
        const vm_value *slot = on_stack(&thread, call.function);
        if (!slot && !level)
            continue;
        uintptr_t page = (uintptr_t)slot / VML_SMALLEST_PAGE;
        bool is_mapped = page && page == tested_page;
        if (!(is_mapped ? VML_READ(&w->reader, function, slot)
                        : vml_read_doubtful(&w->reader, &function, slot, sizeof function)))
            return false;
        tested_page = page;
        if (read_frame(w, &function, level, &frame)) {
            if (!frame.pc && !walk_resumed(w, &function, slot, end))
                return false;
            add_frame(w, L, frame);
        }
        end = slot;
    }
    return true;
}

/* The coroutines that the host has announced come first, since nothing may lead to them. */
static bool walk_state(vml_state *state, vml_reader reader, vms_walk *walk, lua_State **running) {
    walker w;
    w.state = state;
    w.reader = reader;
    w.walk = walk;
    w.running = NULL;
    w.seen_count = 0;
    bool walked = !*running || walk_coroutine(&w, *running);
    for (size_t i = VML_LOAD(state->announced_count); walked && i--;)
        walked = walk_coroutine(&w, VML_LOAD(state->announced[i]));
    walked = walked && walk_coroutine(&w, state->main);
    *running = w.running;
    return walked;
}

/* The copies are too large for the stack that a signal handler may be left with. */
static __attribute__((noinline)) bool walk_copies(vml_state *state, vms_walk *walk,
                                                  lua_State **running) {
    vml_copies copies = {0};
    return walk_state(state, (vml_reader){.copies = &copies}, walk, running);
}

bool vml_walk(vml_state *state, vms_walk *walk, lua_State **running) {
    return walk->registers
               ? walk_state(state, (vml_reader){.known_pages = state->known_pages}, walk, running)
               : walk_copies(state, walk, running);
}

lua_State *vml_walk_to_running(vml_state *state) {
    lua_State *running = NULL;
    if (state->global)
        walk_copies(state, &(vms_walk){0}, &running);
    return running ? running : VML_LOAD(state->running);
}

lua_State *vml_walk_to_running_in(vm_global *global) {
    vml_state *state = calloc(1, sizeof *state);
    if (!state)
        return NULL;
    state->global = global;
    state->main = vml_main_of(global);
    lua_State *running = vml_walk_to_running(state);
    free(state);
    return running;
}
