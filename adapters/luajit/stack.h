/* Reads Lua stacks without calling into the VM or allocating, so also in a signal handler, in the
 * allocator, and from another thread. */
#ifndef VMJ_STACK_H
#define VMJ_STACK_H

#include "access.h"
#include "layout.h"

typedef enum vmj_frame_kind {
    VMJ_FRAME_FUNCTION,
    VMJ_FRAME_PHASE,  /* Its `line` is the phase's id. */
    VMJ_FRAME_FOREIGN /* What compiled code called. Its `code` is an address in that, or NULL. */
} vmj_frame_kind;

/* Enough of a function to name it later, when its objects may be gone. */
typedef struct vmj_frame {
    const void *code;         /* The prototype, or a C function's address. It may dangle. */
    const vmj_string *source; /* NULL unless the function is written in Lua. */
    uint32_t source_id;
    int32_t first_line, line_count;
    uint32_t code_size;
    uint32_t slot; /* The slot of its link in its coroutine's stack, or 0 if a snapshot gave the
                      frame. */
    uint32_t line; /* 0 if unknown. */
    uint8_t parameters, builtin;
    uint8_t tier; /* A vms_tier, for a function written in Lua. */
    uint8_t kind;
} vmj_frame;

/* False for C functions and built-ins, also those that are written in Lua. */
static inline bool vmj_is_script(const vmj_frame *frame) {
    return frame->source && frame->first_line >= 0;
}

/* The caller sets the first four fields, and walks append to it, innermost frame first. */
typedef struct vmj_stack {
    vmj_frame *frames;
    uint32_t capacity;
    vmj_access access;
    /* The source of the function that is left out, with the pcall that it makes; or NULL. */
    const vmj_string *own_source;
    uint32_t depth;
    bool truncated;
    bool broken; /* The frames made no sense. */
} vmj_stack;

/* Where one coroutine stands. */
typedef struct vmj_position {
    const vmj_value *base;
    uintptr_t resume_at; /* The instruction after the one that the frame is executing, or 0. */
    bool skips_frame;    /* The frame at `base` is left out. */
} vmj_position;

enum {
    VMJ_MAX_FRAMES = 1 << 15, /* Enough for the deepest stack that one coroutine may have. */
    VMJ_MAX_NESTING = 256,
    VMJ_FIRST_LINK = 3
};

/* The main coroutine, the one that it resumed, and so on. */
typedef struct vmj_chain {
    const vmj_coroutine *members[VMJ_MAX_NESTING];
    uint32_t length;
} vmj_chain;

typedef enum vmj_turn_kind {
    VMJ_TURN_FOUND,            /* It was running already, and nothing may see it end. */
    VMJ_TURN_WATCHED,          /* What began it will end it. */
    VMJ_TURN_YIELDED_TO_RESUME /* It is suspended, and its host runs the next one on its behalf. */
} vmj_turn_kind;

/* The coroutines whose turns the recorder has been told of; see turns.h. A walk finds here the
 * resumers that no frame leads to. The state's thread writes it. */
typedef struct vmj_turns {
    vmj_chain chain;
    vmj_turn_kind kinds[VMJ_MAX_NESTING];
} vmj_turns;

/* `running` ends the chain even if C code resumed it. It may be NULL or dangle. `turns` may be
 * NULL. */
void vmj_chain_find(vmj_chain *chain, vmj_global *global, const vmj_turns *turns,
                    const vmj_coroutine *running, vmj_access access);

/* What the coroutine stored when it last called C. */
vmj_position vmj_saved_position(vmj_access access, const vmj_coroutine *address);

/* Whether there can be a frame at `base`, which may be any number. */
bool vmj_is_sound_base(vmj_access access, const vmj_coroutine *coroutine, const vmj_value *base);

/* Appends the frames of one coroutine, from `position` down to those whose slot is above `floor`.
 */
void vmj_stack_walk_one(vmj_stack *stack, const vmj_coroutine *address, vmj_position position,
                        uint32_t floor);

/* Appends the frames of a whole chain, whose last member stands at `position`. */
void vmj_stack_walk_chain(vmj_stack *stack, const vmj_chain *chain, vmj_position position);

/* As vmj_stack_walk_chain, for a VM that has called out from the interpreter. */
void vmj_stack_walk(vmj_stack *stack, vmj_global *global, const vmj_turns *turns,
                    const vmj_coroutine *running);

void vmj_stack_push(vmj_stack *stack, vmj_frame frame);

/* Appends a frame for the live function that is executing `instruction`. */
void vmj_stack_push_code(vmj_stack *stack, const vmj_instruction *instruction);

/* The innermost frame that has source, or NULL. */
const vmj_frame *vmj_innermost_script(const vmj_stack *stack);

/* These take live objects. */
vmj_frame vmj_frame_of(const vmj_function *function);
vmj_frame vmj_frame_of_prototype(const vmj_prototype *prototype);
uint32_t vmj_line_at(const vmj_prototype *prototype, const vmj_instruction *instruction);

/* NULL for C. */
const vmj_prototype *vmj_prototype_around(vmj_access access, const vmj_instruction *instruction);

/* The function in a slot of a live stack, or NULL. The collector clears the unused slots, so even a
 * function that a finished call left behind is safe to read. */
static inline const vmj_function *vmj_function_in(vmj_value slot) {
    return vmj_holds(slot, VMJ_FUNCTION) ? vmj_pointer(slot) : NULL;
}

/* Whether `resume_at`, which may be any number, follows an instruction of `function`. */
static inline bool vmj_resumes_in(const vmj_function *function, uintptr_t resume_at) {
    return function && !function->builtin && resume_at % sizeof(vmj_instruction) == 0 &&
           (resume_at - (uintptr_t)(function->code + 1)) / sizeof(vmj_instruction) <
               vmj_prototype_of(function)->code_size;
}

/* The link of the frame that called the one at `link`, if that holds `value`. A stale value is
 * never followed. NULL if there is no such frame. For the state's own thread. */
const vmj_value *vmj_find_caller(const vmj_coroutine *coroutine, const vmj_value *link,
                                 vmj_value value);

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
