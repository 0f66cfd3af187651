/* The parts of LuaJIT 2.1's private structures that the adapter reads, in builds with 64-bit
 * references. LuaJIT's own profiler needs none of this, but it changes the code that is compiled,
 * hides trace exits, and uses a timer that cuts sleeps short. vmj_layout_check checks all of it
 * against the public API before anything is recorded. */
#ifndef VMJ_LAYOUT_H
#define VMJ_LAYOUT_H

#include "../../src/processor/luajit.h"

#include <lua.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t vmj_value;
typedef uint32_t vmj_instruction;

typedef enum vmj_type {
    VMJ_STRING = 4,
    VMJ_UPVALUE,
    VMJ_COROUTINE,
    VMJ_PROTOTYPE,
    VMJ_FUNCTION,
    VMJ_TRACE,
    VMJ_CDATA,
    VMJ_TABLE,
    VMJ_USERDATA
} vmj_type;

enum { VMJ_POINTER_BITS = 47, VMJ_COLOURS = 7, VMJ_PAGE_BYTES = 4096 };

static inline bool vmj_holds(vmj_value value, vmj_type type) {
    return ~(int64_t)value >> VMJ_POINTER_BITS == type;
}

static inline const void *vmj_pointer(vmj_value value) {
    return (const void *)(uintptr_t)(value & ((UINT64_C(1) << VMJ_POINTER_BITS) - 1));
}

#define VMJ_OBJECT_HEAD                                                                            \
    const struct vmj_object *next;                                                                 \
    uint8_t marks, type

typedef struct vmj_object {
    VMJ_OBJECT_HEAD;
} vmj_object;

/* The text follows it. */
typedef struct vmj_string {
    VMJ_OBJECT_HEAD;
    uint32_t id; /* Differs from that of an earlier string at the same address. */
    uint32_t hash, length;
} vmj_string;

typedef struct vmj_table {
    VMJ_OBJECT_HEAD;
    uint8_t metamethod_cache;
    int8_t inline_slots; /* Negative once the array has moved out. */
    const void *array, *gray, *metatable, *nodes;
    uint32_t array_size, node_mask;
    const void *free_node;
} vmj_table;

/* The bytecode follows it. */
typedef struct vmj_prototype {
    VMJ_OBJECT_HEAD;
    uint8_t parameters, frame_size;
    uint32_t code_size;
    const void *unread[4];
    uint32_t constant_counts[2], bytes, flags;
    const vmj_string *source;
    int32_t first_line, line_count; /* The first line is -1 in a built-in written in Lua. */
    const void *lines, *names[2];
} vmj_prototype;

enum { VMJ_LUA_FUNCTION, VMJ_C_FUNCTION /* Higher numbers are built-ins. */ };

typedef struct vmj_function {
    VMJ_OBJECT_HEAD;
    uint8_t builtin, upvalue_count;
    const void *environment, *gray;
    const vmj_instruction *code;
    lua_CFunction address; /* A Lua function's object may end before this. */
    vmj_value upvalues[];
} vmj_function;

typedef struct vmj_coroutine {
    VMJ_OBJECT_HEAD;
    uint8_t builtin, status;
    struct vmj_global *global;
    const void *gray;
    /* The interpreter stores its base here only before it calls C, and compiled code never. */
    const vmj_value *base;
    const vmj_value *top, *stack_end, *stack;
    const void *upvalues, *environment;
    uintptr_t c_frame; /* With flags in the low two bits. 0 unless running or resuming another. */
} vmj_coroutine;

/* A frame is two slots below its base: the function, then a link to the caller. The link is a
 * return address in bytecode, or else a distance in bytes with one of these in its low bits. */
enum {
    VMJ_LINK_C = 1,
    VMJ_LINK_CONTINUATION,
    VMJ_LINK_VARARG,
    VMJ_LINK_PROTECTED_C = 5,
    VMJ_LINK_PCALL
};

enum { VMJ_C_FRAME_RESUMED = 1 /* The flag of a C frame that can be yielded from. */ };

static inline unsigned vmj_link_kind(vmj_value link) { return link & 3 ? link & 7 : 0; }

/* What the VM is doing. From 0 up, compiled code runs: see running_trace.h. */
enum {
    VMJ_INTERPRETING = -1,
    VMJ_IN_C = -2,
    VMJ_COLLECTING = -3,
    VMJ_EXITING = -4 /* Lower: compiling. */
};

enum { VMJ_GC_PAUSED, VMJ_GC_MARKING, VMJ_GC_ATOMIC, VMJ_GC_SWEEPING_STRINGS, VMJ_GC_SWEEPING };
enum { VMJ_HOOK_RUNNING = 0x10, VMJ_HOOK_FINALISING = 0x40 };
enum { VMJ_DISPATCH_JIT_ON = 0x10, VMJ_DISPATCH_RECORDING = 0x20 };

typedef struct vmj_global {
    const void *allocator[2];
    uint64_t heap_bytes, threshold;
    uint8_t white, gc_state;
    uint32_t sweep_position;
    const vmj_object *objects;
    const void *unread[9];
    vmj_string empty_string;
    uint8_t terminator, hook_flags, dispatch_flags;
    uint8_t event_mask;       /* A bit for each event that may have a handler. */
    const uintptr_t *strings; /* Chains, with a flag in the low bit. */
    uint32_t string_mask, string_fields[5];
    int32_t activity;
    const vmj_coroutine *main;
} vmj_global;

typedef int vmj_c_wrapper(lua_State *L, lua_CFunction function);

/* A later part of the global state, whose place differs between releases. */
typedef struct vmj_execution {
    int32_t hook_countdown, hook_count;
    lua_Hook hook;
    vmj_c_wrapper *c_wrapper;
    const void *unread;
    /* What the library's C functions start with, and what all others do. */
    vmj_instruction c_function_code, host_function_code;
    const vmj_coroutine *running; /* May dangle after C code has called lua_resume. */
    const vmj_value *trace_base;  /* NULL unless compiled code runs. */
} vmj_execution;

typedef union vmj_ir {
    struct {
        uint16_t left, right;
        uint8_t type, op, reg, spill;
    };
    uint64_t constant; /* In the entry after a 64-bit constant's own. */
} vmj_ir;

/* What a trace must restore to leave at one exit. */
typedef struct vmj_snapshot {
    uint32_t first_entry;
    uint16_t first_ir, code_offset;
    uint8_t slots, top_slot, entry_count, exits_taken;
} vmj_snapshot;

typedef struct vmj_trace {
    VMJ_OBJECT_HEAD;
    uint16_t snapshot_count;
    uint32_t ir_end;
    const void *unread[2];
    const vmj_ir *ir;
    uint32_t ir_start, entry_count;
    const vmj_snapshot *snapshots;
    const uint32_t *entries;
    const vmj_prototype *prototype;
    const vmj_instruction *start;
    uint32_t start_instruction, code_size;
    uintptr_t code;
    uint32_t loop_offset;
    uint16_t children, c_stack_bytes, number, link, root, siblings[2];
    uint8_t has_sunk, top_slot, ending;
} vmj_trace;

/* What differs between builds. It is constant once vmj_layout_check has succeeded. */
extern struct vmj_layout {
    size_t main_in_page, global_after_main; /* With LuaJIT's own allocator. */
    size_t execution_offset;
    size_t traces_offset;  /* 0 if this build compiles nothing. */
    size_t saved_pc_index; /* In a C frame. */
    uint8_t op_for_loop, op_jump, op_function, op_c_function;
    uint8_t builtin_pcall, builtin_xpcall, builtin_resume, builtin_wrapped;
    uint8_t builtin_create, builtin_wrap, builtin_yield;
    size_t resume_offset, wrapped_offset, yield_offset; /* Of their code, from the global state. */
    bool events_share_stack; /* Handlers of events run on the stack of the program's coroutine. */
} vmj_layout;

/* Measures the layout in `scratch`, a fresh state. False if this build is laid out otherwise. */
bool vmj_layout_check(lua_State *scratch);

/* Copies the main coroutine. `global` may be any pointer: false unless it is that of a state. */
bool vmj_read_main(const vmj_global *global, vmj_coroutine *copy);

/* As vmj_read_main, but if the main coroutine is at rest, it copies the one that C has resumed. */
bool vmj_read_outermost(vmj_global *global, vmj_coroutine *copy);

static inline const vmj_coroutine *vmj_coroutine_of(lua_State *L) { return (const void *)L; }

static inline uintptr_t vmj_c_frame_of(const vmj_coroutine *coroutine) {
    return coroutine->c_frame & ~(uintptr_t)3;
}

/* The word before or after `saved_pc` is the C frame under this one, with the same flags, or 0. */
typedef struct vmj_c_frame_links {
    uintptr_t before;
    uintptr_t saved_pc; /* Where the interpreter was when it last needed help from C. */
    uintptr_t after;
} vmj_c_frame_links;

static inline const vmj_c_frame_links *vmj_links_of(uintptr_t c_frame) {
    return (const void *)((c_frame & ~(uintptr_t)3) +
                          (vmj_layout.saved_pc_index - 1) * sizeof c_frame);
}

static inline vmj_execution *vmj_execution_of(vmj_global *global) {
    return (vmj_execution *)((char *)global + vmj_layout.execution_offset);
}

/* A trace that is running or has just been compiled or left; NULL if traces cannot be read. */
static inline const vmj_trace *vmj_trace_numbered(const vmj_global *global, ptrdiff_t number) {
    const vmj_trace *const *const *traces =
        (const void *)((const char *)global + vmj_layout.traces_offset);
    return vmj_layout.traces_offset && number > 0 ? (*traces)[number] : NULL;
}

static inline const vmj_prototype *vmj_prototype_of(const vmj_function *function) {
    return (const vmj_prototype *)function->code - 1;
}

static inline const vmj_instruction *vmj_code_of(const vmj_prototype *prototype) {
    return (const vmj_instruction *)(prototype + 1);
}

static inline unsigned vmj_op(vmj_instruction instruction) { return instruction & 0xff; }

/* How many slots below a callee's link its caller's is, given the call instruction. */
static inline size_t vmj_call_distance(vmj_instruction call) { return (call >> 8 & 0xff) + 2; }

#endif
