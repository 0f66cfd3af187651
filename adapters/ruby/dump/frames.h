/* The frames of another process's fibers. */
#ifndef VMSCOPE_RUBY_DUMP_FRAMES_H
#define VMSCOPE_RUBY_DUMP_FRAMES_H

#include "values.h"

enum { KEPT_RECEIVERS = 16 };

/* A thread, with the fiber that it runs, or else a fiber that does not run. */
typedef struct ruby_stack {
    vmd_stack shown;
    uintptr_t thread, context;
    VALUE receivers[KEPT_RECEIVERS]; /* Of the innermost frames. */
    uintptr_t other;                 /* For its wait. */
} ruby_stack;

void frames_read(ruby_stack *stack);

#endif
