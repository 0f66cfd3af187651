/* Reads Lua stacks without calling into the VM or allocating, so also in a signal handler, in the
 * allocator, and from another thread. */
#ifndef VMJ_STACK_H
#define VMJ_STACK_H

#include "layout.h"

/* Enough of a function to name it later, when its objects may be gone. */
typedef struct vmj_frame {
    const void *code;         /* The prototype, or a C function's address. Never read through. */
    const vmj_string *source; /* NULL unless the function is written in Lua. */
    uint32_t source_id;
    int32_t first_line, line_count;
    uint32_t code_size;
    uint32_t slot; /* Of its link, in its coroutine's stack. */
    uint8_t parameters, builtin;
} vmj_frame;

typedef enum vmj_access {
    VMJ_AT_REST,     /* The VM has called out, so its frames are consistent. */
    VMJ_INTERRUPTED, /* It was stopped anywhere, so the saved base may be stale. */
    VMJ_FROM_OUTSIDE /* It may be running. Each read is a system call. */
} vmj_access;

/* The caller sets the first three fields, and walks append to it, innermost frame first. */
typedef struct vmj_stack {
    vmj_frame *frames;
    uint32_t capacity;
    vmj_access access;
    uint32_t depth;
    uint32_t line;       /* The innermost line that is known, or 0. */
    uint32_t line_frame; /* The index of the frame that it is in. */
    bool truncated;
    bool broken; /* The frames made no sense. */
} vmj_stack;

enum { VMJ_MAX_NESTING = 256 };

/* The main coroutine, the one that it resumed, and so on. */
typedef struct vmj_chain {
    const vmj_coroutine *members[VMJ_MAX_NESTING];
    uint32_t length;
} vmj_chain;

/* `running` ends the chain even if C code resumed it. It may be NULL or dangle. */
void vmj_chain_find(vmj_chain *chain, vmj_global *global, const vmj_coroutine *running,
                    vmj_access access);

/* Appends the frames of the whole chain, apart from the innermost `skipped`. Functions that
 * compiled code has inlined have no frames here. */
void vmj_stack_walk(vmj_stack *stack, vmj_global *global, uint32_t skipped);

/* Appends the frames of one coroutine that is at rest, from the one whose link is at `link`. */
void vmj_stack_walk_from(vmj_stack *stack, const vmj_coroutine *coroutine, const vmj_value *link);

/* Appends a frame for the live function that is executing `instruction`. */
void vmj_stack_push_code(vmj_stack *stack, const vmj_instruction *instruction);
void vmj_stack_push_builtin(vmj_stack *stack, uint8_t builtin);

/* These take live objects. */
vmj_frame vmj_frame_of(const vmj_function *function);
vmj_frame vmj_frame_of_prototype(const vmj_prototype *prototype);
const vmj_prototype *vmj_prototype_around(const vmj_instruction *instruction); /* NULL for C. */
uint32_t vmj_line_at(const vmj_prototype *prototype, const vmj_instruction *instruction);

/* The link of the caller's frame, in a stack that is at rest. */
static inline const vmj_value *vmj_caller_link(const vmj_value *link) {
    if (vmj_link_kind(*link))
        return link - *link / sizeof *link;
    return link - vmj_call_distance(((const vmj_instruction *)(uintptr_t)*link)[-1]);
}

/* A vararg function gets a second frame above its arguments. This gives the first. */
static inline const vmj_value *vmj_own_link(const vmj_value *link) {
    return vmj_link_kind(*link) == VMJ_LINK_VARARG ? vmj_caller_link(link) : link;
}

/* True under a coroutine's first function. The C function that a host gave to lua_cpcall, such as
 * the main function of the luajit command, does not count as one. */
bool vmj_is_bottom(const vmj_coroutine *coroutine, const vmj_value *link);

#endif
