/* The recorder's sampler. A VM says how to walk a thread's stack, and the recorder does the rest.
 *
 * Set vms_host.walk_stack, and every thread is sampled while it is bound to an OS thread, whichever
 * thread began or bound it:
 *
 * - A running thread is interrupted by a signal, and walked in the handler. Only these samples
 *   carry CPU time. They come 1,000 times a CPU second where the kernel allows perf_event_open, and
 *   at its tick rate elsewhere. No system call is cut short. The signal is one that the C library
 *   keeps for itself, so the program can neither see, block nor take it, and neither can the VM.
 * - A waiting thread is walked by the service thread, once for each wait that a tick finds.
 *
 * With calls, a sample's time goes to the running call, and the walk adds the lines of its frames,
 * the tier and the state. Calls are timed in this way also for a VM that has no walk_stack.
 *
 * With walk_stack, the service thread has a table of descriptors of its own. So name_stack, on_tick
 * and the other callbacks that run there cannot use the program's descriptors. */
#ifndef VMSCOPE_WALKS_H
#define VMSCOPE_WALKS_H

#include "samples.h"

VMS_BEGIN_API

/* What a thread is doing. Waiting for a core counts as running. */
typedef enum vms_state {
    VMS_STATE_RUNNING,
    VMS_STATE_GLOBAL_LOCK, /* It could run, but another thread holds the VM's global lock. */
    VMS_STATE_LOCK,        /* It waits for another lock. */
    VMS_STATE_BLOCKED,     /* It waits for input, output, a timer, or anything else. */
    VMS_STATE_AWAIT,       /* For tasks. A thread is never in this state. */
    VMS_STATE_IDLE         /* It waits for work. */
} vms_state;

/* The argument of vms_host.walk_stack, which copies the thread's frames, innermost first.
 *
 * For a running thread it is called in a signal handler on that thread, at any instruction. For a
 * waiting one it is called on the service thread, and the thread may wake and change its stack
 * meanwhile; the recorder notices that and drops the walk. Either way it must not allocate, wait
 * or crash, and of vmscope it may use only what is safe in signal handlers. Read what may be stale
 * with vms_read. */
struct vms_walk {
    /* The interrupted thread's ucontext_t, or NULL for a waiting thread. */
    const void *registers;
    uintptr_t address; /* The interrupted instruction, or 0. */
    void *frames;      /* Room for `capacity` frames of vms_host.frame_size bytes. */
    size_t capacity;

    /* The walk sets these. */
    size_t depth;
    bool is_cut; /* There are more frames. The walk is tried again with more room, to max-depth. */
    /* The stack cannot be read now, and the VM will give it to vms_stack_submit at its next safe
     * point. Frames that this walk did copy, such as a phase, stand on top of that stack. */
    bool is_deferred;
    vms_state state; /* What a waiting thread waits for. It starts as VMS_STATE_BLOCKED. */
};

/* The argument of vms_host.name_stack, which turns the frames of one walk into locations. Give
 * every frame its line. A phase may be the innermost location.
 *
 * It runs a few milliseconds after the walk, so code that a frame points to may have been freed.
 * It is called on the service thread, or inside vms_samples_name, vms_thread_end, vms_stop, or any
 * function that updates the file; never twice at once. It may allocate. It must not wait for a lock
 * whose holder may call those functions, begin a thread or fork. Of vmscope it may use only names,
 * notes, losses, counters, the code map and vms_read. */
struct vms_naming {
    void *frames; /* The sample's own copy, which may be changed. */
    size_t depth;
    uintptr_t address;   /* As in the walk. */
    bool is_last_chance; /* The result is ignored, so make the best of it. */

    vms_location *stack; /* Room for `capacity` locations, innermost first. */
    size_t stack_depth;  /* To be set. */

    /* NULL unless native stacks are recorded. Otherwise it starts as a zero for each of `stack`. A
     * VM whose stack has no frames for C functions sets that of each frame which C code called, to
     * an address inside the machine frame that runs it. Others use vms_fn_runs_at. */
    uintptr_t *entries;

    /* At least `depth` + VMS_NAMING_SPARE. A VM that needs more, as for inlined frames, fills what
     * there is, sets `stack_depth` to what it needs, and is called again at once with that room. */
    size_t capacity;
    /* VMS_STATE_RUNNING for an interrupted thread. For a waiting one it is the walk's, and may be
     * changed where only names tell, unless the frames have been turned down before. */
    vms_state state;
};

enum { VMS_NAMING_SPARE = 16 };

/* Gives the stack for the thread's deferred walks, in frames of vms_host.frame_size bytes. With no
 * such walk it does nothing. Owner only. Safe in signal handlers; never waits. */
VMS_API void vms_stack_submit(vms_thread *thread, const void *frames, size_t depth) VMS_OR_NOTHING;

/* Names every sample that has been taken so far, now, on the calling thread. Call it before code
 * that samples may point to is freed or moved, and once frames that name_stack turned down can be
 * named. It costs two loads when there are none. */
VMS_API void vms_samples_name(vms_recording *recording) VMS_OR_NOTHING;

/* For a VM that is told when a wait begins and ends: says what the thread waits for from now on,
 * in place of what its walk says. VMS_STATE_RUNNING takes that back. Any thread may call this. Safe
 * in signal handlers. */
VMS_API void vms_thread_waits(vms_thread *thread, vms_state state) VMS_OR_NOTHING;

/* Marks a thread as the VM's own, such as a compiler's or a timer's, and not the program's. */
VMS_API void vms_thread_mark_service(vms_thread *thread) VMS_OR_NOTHING;

/* Says which C function a native function of the VM's stacks is, so that machine frames can be laid
 * between the right ones. VMS_ANY_ADDRESS is for one that calls any function, as a foreign function
 * interface does. vms_fn_from_symbol does this by itself. */
enum { VMS_ANY_ADDRESS = 1 };
VMS_API void vms_fn_runs_at(vms_fn fn, uintptr_t address) VMS_OR_NOTHING;

/* Sets `entries`, which start as zeros, as in vms_naming. `stack` has the frames that the recorder
 * takes the thread to have, innermost first. */
typedef void vms_entry_finder(void *context, const vms_location *stack, uintptr_t *entries,
                              size_t depth);

/* If native stacks are recorded, lays the machine frames of the calling OS thread between those
 * that vms_locate has just been given. Call it where an allocation happens, also if vms_alloc comes
 * later. `find_entries` is NULL for a VM that uses vms_fn_runs_at, and is called only for a stack
 * that is new. Owner only. */
VMS_API void vms_locate_native(vms_thread *thread, vms_entry_finder *find_entries,
                               void *context) VMS_OR_NOTHING;

/* Copies memory of this process, and is false where a plain read would crash. This is what other
 * comments call a safe read. It is one system call, of about a microsecond. Safe in signal
 * handlers. */
VMS_API bool vms_read(void *into, const void *from, size_t size) VMS_OR(false);

VMS_END_API

#endif
