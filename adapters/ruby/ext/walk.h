/* Copies a thread's stack for the recorder's sampler, without the global lock or Ruby's help.
 *
 * Asking Ruby for a sample means an interrupt, and an interrupt throws every running frame out of
 * compiled code: a long loop would stay in the interpreter. So the stack is copied as plain words,
 * which naming.h turns into functions. */
#ifndef VMSCOPE_RUBY_WALK_H
#define VMSCOPE_RUBY_WALK_H

#include "session.h"

typedef struct walked_frame {
    VALUE iseq;  /* Not for a C frame. */
    VALUE entry; /* The VM_ENV_ENTRY of the frame; for a block or an eval, that of its method. */
    union {
        const VALUE *pc; /* Until it is named. */
        struct {
            vms_fn fn; /* 0 for a frame that profiles leave out. */
            uint32_t line;
        };
    };
    vm_frame_kind kind;
    uint16_t tier;
    bool is_named;
    bool was_noted; /* In the innermost frame: name_stack has been given this walk before. */
} walked_frame;

void walk_init(void);

/* The host's walk_stack. */
bool walk_stack(void *unused, vms_thread *probe, vms_walk *walk);

#endif
