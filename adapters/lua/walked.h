/* One frame of a sample, which walk.c copies and namer.c turns into a function and a line. */
#ifndef VML_WALKED_H
#define VML_WALKED_H

#include "layout.h"

#include <vmscope/vmscope.h>

typedef struct vml_walked {
    const void *code; /* A prototype or a C function; or NULL, and then `fn` and `line` are set. */
    const vm_instruction *pc; /* After the current instruction. NULL for a C function. */
    union {
        struct {
            vms_fn fn;
            uint32_t line;
        };
        struct {
            uint32_t slot, serial; /* Of the state that has `code`. */
        };
    };
} vml_walked;

#endif
