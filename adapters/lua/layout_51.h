/* Lua 5.1's lstate.h and lobject.h, for layout.h. */
#ifndef VML_LAYOUT_51_H
#define VML_LAYOUT_51_H

enum { VM_OP_NEWTABLE = 10, VM_OP_CALL = 28, VM_OP_TAILCALL, VM_OP_CLOSURE = 36 };
enum { VM_TAG_PROTO = 9, VM_TAG_UPVALUE };
enum { VM_MOST_CALLS = 1 << 20 }; /* Far above the limit of any build. */
enum { VM_GC_PAUSE = 0, VM_GC_PROPAGATE = 1, VM_GC_FIRST_SWEEP = 2, VM_GC_LAST_SWEEP = 3 };

typedef struct vm_local {
    const vm_string *name;
    int first_instruction;
    int skip_end;
} vm_local;

typedef struct vm_proto {
    VM_HEADER;
    void *skip_constants;
    const vm_instruction *code;
    struct vm_proto **children;
    const int *lines;
    const vm_local *locals;
    void *skip_upvalue_names;
    const vm_string *source;
    int skip_sizes[2];
    int code_count;
    int line_count;
    int child_count;
    int local_count;
    int line;
    int last_line;
    void *skip_list;
    uint8_t upvalue_count;
    uint8_t parameters;
} vm_proto;

typedef struct vm_call {
    void *skip_base;
    vm_value *function;
    void *skip_top;
    const vm_instruction *pc;
    int skip_results;
    int tail_calls;
} vm_call;

typedef struct vm_global {
    void *skip_strings;
    int skip_string_counts[2];
    lua_Alloc allocate;
    void *allocator_data;
    uint8_t white;
    uint8_t phase;
    int swept_strings;
    vm_object *objects;
    void *sweep;
    void *gray;
    void *skip_lists_and_buffer[6];
    size_t threshold;
    size_t total;
} vm_global;

typedef struct vm_thread {
    VM_HEADER;
    uint8_t skip_status;
    vm_value *top;
    void *skip_base;
    vm_global *global;
    vm_call *call;
    const vm_instruction *pc;
    void *stack_end;
    void *stack;
    void *skip_last_call;
    vm_call *first_call;
    int skip_sizes[2];
    unsigned short skip_c_calls[2];
    uint8_t hook_mask;
    uint8_t allows_hooks;
    int hook_period;
    int hook_countdown;
    lua_Hook hook;
    vm_value skip_tables[2];
    void *skip_lists[2];
    const void *error_jump;
} vm_thread;

#endif
