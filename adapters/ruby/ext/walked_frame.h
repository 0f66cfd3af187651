/* One frame of a sample, which walk.c copies and naming.c turns into a function and a line. */
#ifndef VMSCOPE_RUBY_WALKED_FRAME_H
#define VMSCOPE_RUBY_WALKED_FRAME_H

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

#endif
