/* Lua 5.2's and 5.3's lstate.h and lobject.h, for layout.h. */
#ifndef VML_LAYOUT_53_H
#define VML_LAYOUT_53_H

enum { VM_TAG_PROTO = 9, VM_TAG_UPVALUE };

#if LUA_VERSION_NUM == 502

enum { VM_OP_NEWTABLE = 11, VM_OP_CALL = 29, VM_OP_TAILCALL, VM_OP_CLOSURE = 37 };
enum { VM_GC_PROPAGATE = 0, VM_GC_FIRST_SWEEP = 2, VM_GC_LAST_SWEEP = 4, VM_GC_PAUSE = 5 };

typedef struct vm_proto {
    VM_HEADER;
    void *skip_constants;
    const vm_instruction *code;
    struct vm_proto **children;
    const int *lines;
    void *skip_names_and_cache[3];
    const vm_string *source;
    int skip_sizes[2];
    int code_count;
    int line_count;
    int child_count;
    int skip_locals;
    int line;
    int last_line;
    void *skip_list;
    uint8_t parameters;
} vm_proto;

#else

enum { VM_OP_NEWTABLE = 11, VM_OP_CALL = 36, VM_OP_TAILCALL, VM_OP_CLOSURE = 44 };
enum { VM_GC_PROPAGATE = 0, VM_GC_FIRST_SWEEP = 2, VM_GC_LAST_SWEEP = 5, VM_GC_PAUSE = 7 };

typedef struct vm_proto {
    VM_HEADER;
    uint8_t parameters;
    uint8_t skip_flags[2];
    int skip_sizes[2];
    int code_count;
    int line_count;
    int child_count;
    int skip_locals;
    int line;
    int last_line;
    void *skip_constants;
    const vm_instruction *code;
    struct vm_proto **children;
    const int *lines;
    void *skip_names_and_cache[3];
    const vm_string *source;
    void *skip_list;
} vm_proto;

#endif

/* Bits of vm_call.status. Lua reads the spare one only in C frames, and clears it at each call. */
enum {
    VM_CALL_IS_SCRIPT = LUA_VERSION_NUM == 502 ? 1 << 0 : 1 << 1,
    VM_CALL_SPARE_BIT = LUA_VERSION_NUM == 502 ? 1 << 5 : 1 << 0
};

typedef struct vm_call {
    vm_value *function;
    void *skip_top;
    struct vm_call *previous;
    void *skip_next;
#if LUA_VERSION_NUM == 502
    short skip_results;
    uint8_t status;
    void *skip_extra_and_base[2];
    const vm_instruction *pc;
    void *skip_rest[2];
#else
    void *skip_base;
    const vm_instruction *pc;
    void *skip_context_and_extra[2];
    short skip_results;
    uint8_t status; /* The low byte, from 5.3.4. */
#endif
} vm_call;

typedef struct vm_global {
    lua_Alloc allocate;
    void *allocator_data;
    ptrdiff_t threshold; /* Lua's totalbytes: the heap's size less the debt. */
    ptrdiff_t debt;
    size_t skip_estimates[2];
    void *skip_strings;
    int skip_string_counts[2];
    vm_value skip_registry;
    unsigned skip_seed;
    uint8_t white;
    uint8_t phase;
    uint8_t mode;
    uint8_t running;
#if LUA_VERSION_NUM == 502
    int skip_swept_strings;
    vm_object *objects;
    void *skip_finalisable;
    void *sweep;
    void *skip_finalisable_sweep;
#else
    vm_object *objects;
    void *sweep;
    void *skip_finalisable;
#endif
    void *gray;
} vm_global;

typedef struct vm_thread {
    VM_HEADER;
    uint8_t skip_status[3];
    vm_value *top;
    vm_global *global;
    vm_call *call;
    void *skip_old_pc;
    void *stack_end;
    void *stack;
#if LUA_VERSION_NUM == 502
    int skip_sizes[2];
    uint8_t hook_mask;
    uint8_t allows_hooks;
    int hook_period;
    int hook_countdown;
    lua_Hook hook;
    void *skip_lists[2];
    const void *error_jump;
    ptrdiff_t skip_handler;
    vm_call first_call;
#else
    void *skip_lists[3];
    const void *error_jump;
    vm_call first_call;
    lua_Hook hook;
    ptrdiff_t skip_handler;
    int skip_stack_size;
    int hook_period;
    int hook_countdown;
    unsigned short skip_c_calls[2];
    int hook_mask;
    uint8_t allows_hooks;
#endif
} vm_thread;

#endif
