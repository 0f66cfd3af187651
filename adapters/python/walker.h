/* Copies a thread's frames for the recorder's sampler, and names them later. */
#ifndef VMSCOPE_PYTHON_WALKER_H
#define VMSCOPE_PYTHON_WALKER_H

#include "callees.h"

typedef struct {
    const PyCodeObject *code;
    const PyObject *function;
    ptrdiff_t offset; /* From frame_offset. */
    uintptr_t entry;  /* For a frame that C code called: an address on the machine stack. */
#if FREE_THREADED
    int copy;
#endif
} walked_frame;

static inline int walked_copy(const walked_frame *frame) {
#if FREE_THREADED
    return frame->copy;
#else
    (void)frame;
    return 0;
#endif
}

/* Takes the room of the first frames of every walk. */
typedef struct {
    callee running; /* The C function that the innermost frame is calling, if that is known. */
    bool is_in_profiler;
    bool awaits_collector; /* Another thread is collecting, and has stopped this one. */
    bool is_compiled;
    bool lacks_hooks;
} walk_header;

enum { WALK_HEADER_FRAMES = (sizeof(walk_header) - 1) / sizeof(walked_frame) + 1 };

/* Must come before the first walk. */
void walker_install(void);

/* The host's walk_stack and name_stack. */
bool walker_walk(void *context, vms_thread *handle, vms_walk *walk);
bool walker_name(void *context, vms_thread *handle, vms_naming *naming);

#endif
