/* The frames of another process's threads and coroutines. */
#ifndef VMSCOPE_PYTHON_DUMP_FRAMES_H
#define VMSCOPE_PYTHON_DUMP_FRAMES_H

#include "objects.h"

typedef struct read_frame {
    uintptr_t address;
    py_object code;
    size_t position; /* In code units. */
    int local_count, stack_size;
    vmd_frame shown;
} read_frame;

/* A thread or a task. */
typedef struct py_stack {
    vmd_stack shown;
    vmd_list frames; /* Of read_frame, innermost first. */
    vmd_list others; /* Of uintptr_t, for its wait. */
    uint64_t ident;  /* What threading.get_ident gives on a thread. */
} py_stack;

void frames_read_thread(py_stack *stack, uintptr_t thread_state);
void frames_read_coroutine(py_stack *stack, py_object coroutine);

/* Of a coroutine or a generator. */
int frames_state_of(py_object coroutine);
uintptr_t frames_address_in(py_object coroutine);

/* The object in a slot: the locals come first, and the stack of values follows. */
py_object frames_slot(const read_frame *frame, int index);

/* The first argument. */
py_object frames_self(const read_frame *frame);

/* How many values are certain to be on the frame's stack. The others may be stale. */
int frames_live_values(const read_frame *frame);

/* The frame at `index` if it runs one of these functions of a file with that ending, or NULL. */
const read_frame *frames_match(const py_stack *stack, size_t index, const char *file,
                               const char *names);

#endif
