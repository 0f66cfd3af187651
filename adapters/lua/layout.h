/* The parts of Lua's private structs that the adapter reads. Fields named `skip` only place
 * the others. trial.c checks them against the public
 * API at start-up; none may be touched unless vml_facts.direct is set. */
#ifndef VML_LAYOUT_H
#define VML_LAYOUT_H

#include "compat.h"

#include <stddef.h>
#include <stdint.h>

#if LUA_VERSION_NUM < 501 || LUA_VERSION_NUM > 505
#error "vmscope supports Lua 5.1 to 5.5"
#endif

#ifndef LUA_EXTRASPACE
#define LUA_EXTRASPACE 0
#endif

typedef uint32_t vm_instruction;

typedef struct vm_value {
    void *pointer;
#if LUA_VERSION_NUM <= 503
    int tag;
#else
    uint8_t tag;
#endif
} vm_value;

#define VM_HEADER                                                                                  \
    struct vm_object *next;                                                                        \
    uint8_t tag;                                                                                   \
    uint8_t skip_marked

typedef struct vm_object {
    VM_HEADER;
} vm_object;

typedef struct vm_string {
    VM_HEADER;
    uint8_t skip_extra;
    int8_t short_length; /* From 5.3. */
    unsigned skip_hash;
    size_t length;
#if LUA_VERSION_NUM >= 505
    const char *long_text; /* The text of a short string starts here. */
#endif
} vm_string;

#if LUA_VERSION_NUM == 501
#include "layout_51.h"
#elif LUA_VERSION_NUM <= 503
#include "layout_53.h"
#else
#include "layout_54.h"
#endif

typedef struct vm_closure {
    VM_HEADER;
    uint8_t is_native, upvalue_count; /* In 5.1. */
    void *skip_links[LUA_VERSION_NUM == 501 ? 2 : 1];
    void *code; /* A vm_proto, or a lua_CFunction that its upvalues follow. */
} vm_closure;

enum { VM_TAG_MASK = 0x0f, VM_VARIANT_MASK = 0x3f, VM_LIGHT_FUNCTION = LUA_TFUNCTION | 1 << 4 };

/* A stack is longer than vm_thread.stack_end says. */
enum { VM_SPARE_SLOTS = 8 };

static inline vm_thread *vm_of(lua_State *L) { return (vm_thread *)(void *)L; }

/* vm_error_jump and vm_has_frames follow no pointer, so they are safe while another thread runs
 * `L`. vm_error_jump gives an address on the machine stack of the thread that has resumed `L` or is
 * in a protected call of it, or else NULL. */
static inline const void *vm_error_jump(lua_State *L) {
    return __atomic_load_n(&vm_of(L)->error_jump, __ATOMIC_RELAXED);
}

static inline bool vm_has_frames(lua_State *L) {
#if LUA_VERSION_NUM == 501
    return __atomic_load_n(&vm_of(L)->call, __ATOMIC_RELAXED) != vm_of(L)->first_call;
#else
    return __atomic_load_n(&vm_of(L)->call, __ATOMIC_RELAXED) != &vm_of(L)->first_call;
#endif
}

static inline int vm_opcode(vm_instruction instruction) {
    return (int)(instruction & (LUA_VERSION_NUM >= 504 ? 0x7f : 0x3f));
}

/* For a call: one more than its number of arguments, or 0 if that is decided at run time. */
static inline int vm_operand_b(vm_instruction instruction) {
    return (int)(LUA_VERSION_NUM >= 504 ? instruction >> 16 & 0xff : instruction >> 23);
}

/* What a function runs: its prototype, or its C function. */
static inline void *vm_code(const vm_value *function) {
    if (LUA_VERSION_NUM > 501 && function->tag == VM_LIGHT_FUNCTION)
        return function->pointer;
    return ((const vm_closure *)function->pointer)->code;
}

static inline bool vm_is_script(const vm_value *function) {
#if LUA_VERSION_NUM == 501
    return function->tag == LUA_TFUNCTION && !((const vm_closure *)function->pointer)->is_native;
#else
    return (function->tag & VM_VARIANT_MASK) == LUA_TFUNCTION;
#endif
}

/* A frame's token is lua_Debug.i_ci: its depth in 5.1, and its address since. 0 is no frame. */
#if LUA_VERSION_NUM == 501

static inline vm_call *vm_call_at(lua_State *L, uintptr_t token) {
    return vm_of(L)->first_call + token;
}

static inline uintptr_t vm_innermost(lua_State *L) {
    return (uintptr_t)(vm_of(L)->call - vm_of(L)->first_call);
}

static inline uintptr_t vm_caller(uintptr_t token) { return token - 1; }

/* Where a Lua frame keeps the address after its current instruction. */
static inline const vm_instruction **vm_saved_pc(lua_State *L, vm_call *call) {
    return call == vm_of(L)->call ? &vm_of(L)->pc : &call->pc;
}

#else

static inline vm_call *vm_call_at(lua_State *L, uintptr_t token) {
    (void)L;
    return (vm_call *)token;
}

static inline uintptr_t vm_innermost(lua_State *L) {
    return vm_of(L)->call->previous ? (uintptr_t)vm_of(L)->call : 0;
}

static inline uintptr_t vm_caller(uintptr_t token) {
    const vm_call *previous = ((const vm_call *)token)->previous;
    return previous->previous ? (uintptr_t)previous : 0;
}

static inline const vm_instruction **vm_saved_pc(lua_State *L, vm_call *call) {
    (void)L;
    return &call->pc;
}

static inline bool vm_call_is_script(const vm_call *call) {
#if LUA_VERSION_NUM <= 503
    return call->status & VM_CALL_IS_SCRIPT;
#else
    return !(call->status & VM_CALL_IS_NATIVE);
#endif
}

#endif

/* A frame's function, also inside the allocator: from 5.4.6, frames hold offsets while their stack
 * is being reallocated. */
static inline const vm_value *vm_function(lua_State *L, const vm_call *call) {
    uintptr_t function = (uintptr_t)call->function, stack = (uintptr_t)vm_of(L)->stack;
    bool relative =
        LUA_VERSION_NUM >= 504 && function < stack && function < (uintptr_t)vm_of(L)->stack_end;
    return (const vm_value *)(relative ? stack + function : function);
}

/* Makes a running Lua function notice a new count hook. lua_sethook walks the whole stack for that
 * from 5.4 on, which is too slow for every sample. Two frames are enough if returns are hooked too:
 * the innermost may be about to return, and any other return is an event. */
static inline void vm_set_traps(lua_State *L) {
#if LUA_VERSION_NUM >= 504
    vm_call *call = vm_of(L)->call;
    for (int i = 0; i < 2 && call; i++, call = call->previous)
        if (!(call->status & VM_CALL_IS_NATIVE))
            call->trap = 1;
#else
    (void)L;
#endif
}

/* The line of an instruction, or 0 in stripped code. */
int vm_line(const vm_proto *proto, const vm_instruction *instruction);

const char *vm_text(const vm_string *string, size_t *length);

#endif
