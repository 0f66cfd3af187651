/* What `vmscope dump` and a reader know of each other. A reader is a module, built for one version
 * of a runtime, that the command loads into itself to read the stacks of another process.
 *
 * Addresses are the other process's. It is not stopped, so any of its bytes may be garbage. */
#ifndef VMD_HOST_H
#define VMD_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A reader exports a vmd_reader of this name. The number changes with anything in this file. */
#define VMD_READER vmscope_reader_1

typedef struct vmd_frame {
    const char *name;
    const char *file; /* NULL for a function in C. */
    uint32_t line;    /* 0 if unknown. */
} vmd_frame;

/* What the kernel said when the thread was last looked at. */
typedef struct vmd_os_thread {
    int id;
    bool is_running;
    bool has_timeout;
    uintptr_t futex; /* The futex that it waits on, or 0. */
} vmd_os_thread;

typedef enum vmd_wait_kind {
    VMD_WAIT_NONE, /* The kernel's account is used, if there is one. */
    VMD_WAIT_LOCK, /* The other stack holds it. With none, the holder is unknown. */
    VMD_WAIT_END,  /* It waits for the other stacks to end. */
    VMD_WAIT_EVENT
} vmd_wait_kind;

typedef struct vmd_wait {
    vmd_wait_kind kind;
    const char *what;
    uintptr_t object; /* Tells one lock from another, or is 0. */
    const uintptr_t *others;
    size_t other_count;
    const char
        *held_in; /* The function whose block took the lock, if only that shows the holder. */
    bool may_time_out;
} vmd_wait;

typedef struct vmd_stack {
    uintptr_t id;     /* Any address that no other stack has. */
    const char *kind; /* "thread", "task", "fiber", "coroutine" or "state" */
    const char *name;
    const vmd_os_thread *os_thread; /* For a thread, if it is known. */
    uintptr_t thread;               /* For the other kinds: the stack of their thread, or 0. */
    const char *state;              /* NULL to take the kernel's. */
    bool holds_global_lock;
    vmd_wait wait;
    const vmd_frame *frames; /* Innermost first. */
    size_t depth;
    const char *caveat; /* What is missing from the frames, or in doubt. */
} vmd_stack;

typedef struct vmd_registers {
    uintptr_t ip, sp, fp;
    uintptr_t luajit_base, luajit_pc; /* The two in which that interpreter keeps its place. */
} vmd_registers;

typedef enum vmd_area {
    VMD_RUNTIME_DATA, /* The variables of the runtime's program or library. */
    VMD_STACKS,       /* The machine stacks of the threads. */
    VMD_HEAP /* All private memory that is in use, up to a limit that the user is told of. */
} vmd_area;

/* A callback that is given a copy of the `count` words at `address`. */
typedef void vmd_visitor(void *context, uintptr_t address, const uintptr_t *words, size_t count);

/* Text that these give lasts as long as the dump, and all text in a stack must come from `keep` or
 * be constant. */
typedef struct vmd_host vmd_host;
struct vmd_host {
    /* Pages are copied once and kept until `forget`. On failure the copy is all zero. */
    bool (*read)(vmd_host *, void *into, uintptr_t from, size_t size);
    void (*forget)(vmd_host *);
    void (*scan)(vmd_host *, vmd_area area, vmd_visitor *visit, void *context);

    uintptr_t (*symbol)(vmd_host *, const char *name); /* In the runtime's module, or 0. */
    const char *(*function_name)(vmd_host *, uintptr_t address);
    const char *(*file)(vmd_host *, const char *path, size_t *size);

    /* Each may give NULL. `own_id` is the thread's id inside the process's namespace. */
    const vmd_os_thread *(*thread_of)(vmd_host *, uintptr_t pthread, int own_id);
    const vmd_os_thread *(*thread_with_stack)(vmd_host *, uintptr_t address);
    /* Asks the kernel anew. True if the thread stands where it stood at the last look. */
    bool (*look_again)(vmd_host *, const vmd_os_thread *thread);
    /* The thread's registers at a recent moment. Those that the kernel does not give are 0, and the
     * result is false if it gives none. */
    bool (*registers)(vmd_host *, const vmd_os_thread *thread, vmd_registers *into);

    const char *(*keep)(vmd_host *, const char *text); /* Equal texts get equal addresses. */
    void (*add)(vmd_host *, const vmd_stack *stack);
    void (*note)(vmd_host *, const char *sentence);
};

/* Gives NULL, or why the runtime could not be read. */
typedef const char *vmd_reader(vmd_host *host);

#endif
