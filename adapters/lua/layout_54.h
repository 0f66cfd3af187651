/* Lua 5.4's (from 5.4.3) and 5.5's lstate.h and lobject.h, for layout.h. */
#ifndef VML_LAYOUT_54_H
#define VML_LAYOUT_54_H

enum { VM_OP_NEWTABLE = 19, VM_OP_CALL = 68, VM_OP_TAILCALL, VM_OP_CLOSURE = 79 };
enum { VM_TAG_UPVALUE = 9, VM_TAG_PROTO };
enum { VM_GC_PROPAGATE = 0, VM_GC_FIRST_SWEEP = 3, VM_GC_LAST_SWEEP = 6, VM_GC_PAUSE = 8 };

/* Bits of vm_call.status. Lua reads the spare one in no Lua frame, and clears it at each call. */
enum {
    VM_CALL_IS_NATIVE = LUA_VERSION_NUM == 504 ? 1 << 1 : 1 << 15,
    VM_CALL_SPARE_BIT = LUA_VERSION_NUM == 504 ? 1 << 0 : 1 << 30
};

typedef struct vm_line_anchor {
    int index;
    int line;
} vm_line_anchor;

typedef struct vm_proto {
    VM_HEADER;
    uint8_t parameters;
    uint8_t skip_flags[2];
    int skip_sizes[2];
    int code_count;
    int line_count;
    int child_count;
    int skip_locals;
    int anchor_count;
    int line;
    int last_line;
    void *skip_constants;
    const vm_instruction *code;
    struct vm_proto **children;
    void *skip_upvalues;
    const int8_t *lines; /* Steps from the instruction before, except at anchors. */
    const vm_line_anchor *anchors;
    void *skip_names;
    const vm_string *source;
    void *skip_list;
} vm_proto;

typedef struct vm_call {
    vm_value *function;
    void *skip_top;
    struct vm_call *previous;
    void *skip_next;
    const vm_instruction *pc;
    volatile int trap; /* Makes a Lua frame look at the hook mask. A C frame has other data here. */
    intptr_t skip_context;
    int skip_transfer;
#if LUA_VERSION_NUM == 504
    short skip_results;
    unsigned short status;
#else
    uint32_t status;
#endif
} vm_call;

typedef struct vm_global {
    lua_Alloc allocate;
    void *allocator_data;
    ptrdiff_t threshold; /* Lua's totalbytes: the heap's size at which the debt is 0. */
    ptrdiff_t debt;
    size_t skip_estimates[2];
    void *skip_strings;
    int skip_string_counts[2];
    vm_value skip_values[2];
    unsigned skip_seed;
#if LUA_VERSION_NUM == 505
    uint8_t skip_parameters[6];
#endif
    uint8_t white;
    uint8_t phase;
    uint8_t mode;
    uint8_t skip_settings[LUA_VERSION_NUM == 504 ? 3 : 1];
    uint8_t running; /* Its sense changed in 5.4.4. */
    uint8_t skip_more_settings[LUA_VERSION_NUM == 504 ? 4 : 1];
    vm_object *objects;
    void *sweep;
    void *skip_finalisable;
    void *gray;
} vm_global;

typedef struct vm_thread {
    VM_HEADER;
#if LUA_VERSION_NUM == 504
    uint8_t skip_status;
#endif
    uint8_t allows_hooks;
    uint8_t skip_counts[3];
    vm_value *top;
    vm_global *global;
    vm_call *call;
    void *stack_end;
    void *stack;
    void *skip_lists[4];
    const void *error_jump;
    vm_call first_call;
    lua_Hook hook;
    ptrdiff_t skip_handler;
    int skip_counters[LUA_VERSION_NUM == 504 ? 2 : 3];
    int hook_period;
    int hook_countdown;
    int hook_mask;
} vm_thread;

#endif
