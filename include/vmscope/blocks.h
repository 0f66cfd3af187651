/* Blocks: memory that native code takes from malloc and its relatives, C++'s new, and anonymous
 * mmap.
 *
 * Once a VM has called vms_blocks_start, `alloc` and `live` include them, on every thread. The
 * recorder redirects those calls in every loaded object, for good, so it works with whichever
 * allocator the process has. It does not see what the C library allocates for itself, nor what a
 * library allocates between being loaded and the next dlsym. Blocks are not traced. */
#ifndef VMSCOPE_BLOCKS_H
#define VMSCOPE_BLOCKS_H

#include "memory.h"

VMS_BEGIN_API

typedef enum vms_block_kind {
    VMS_BLOCK_PLAIN,
    VMS_BLOCK_ALIGNED, /* From posix_memalign or the like. */
    VMS_BLOCK_MAPPING
} vms_block_kind;

/* A block that is about to be recorded. With sampling, most never get this far. */
typedef struct vms_block {
    vms_block_kind kind;
    size_t bytes;
    uintptr_t old;    /* The block that realloc is about to replace, or 0. */
    uintptr_t caller; /* The return address in the code that asks for it. */

    /* The VM's on_block may set these. */
    vms_label type; /* It starts as "(malloc)" or "(mmap)". */
    uint32_t flags; /* VMS_OBJECT_PART, and for a located block VMS_OBJECT_PROVISIONAL. */
    uint32_t line;  /* For VMS_BLOCK_LOCATED: the line, as in vms_alloc. */
    /* For VMS_BLOCK_WALK: a number that only the present stack of this thread has, or 0. A stack
     * whose number was seen lately is not walked again. */
    uint64_t stamp;
} vms_block;

typedef enum vms_block_verdict {
    /* The recorder finds the stack with walk_stack, as for a waiting thread, and name_stack. They
     * then run on this OS thread. It takes some microseconds, and needs no lock of the VM. */
    VMS_BLOCK_WALK,
    VMS_BLOCK_LOCATED,  /* The VM is the thread's owner now, and has called vms_locate. */
    VMS_BLOCK_IGNORE,   /* The VM reports it, or the objects in it, by itself. */
    VMS_BLOCK_ELSEWHERE /* Another thread that is bound to this OS thread may be the one running. */
} vms_block_verdict;

typedef struct vms_block_host {
    size_t size;
    void *context;

    /* Asked about each block, on the OS thread that wants it, with a thread that is bound to that.
     * The call comes from inside malloc, so the VM may be halfway through anything, and may not
     * hold its global lock. What this allocates is not recorded. It must not begin or end a thread,
     * nor wait for a lock whose holder may end one. NULL is VMS_BLOCK_WALK for all.
     *
     * Blocks of an OS thread with no thread are recorded under one of the recorder's own. */
    vms_block_verdict (*on_block)(void *context, vms_thread *thread, vms_block *block);

    /* For a VM that recovers from a machine stack overflow by longjmp: so many bytes of stack are
     * touched before any lock is taken. */
    size_t stack_margin;
} vms_block_host;

/* Starts to record blocks. It does nothing unless allocations are recorded. `host` is copied. Call
 * it after the VM has registered its fork handlers. It takes the dynamic linker's lock, so hold no
 * lock that a library's constructor might want. */
VMS_API vms_status vms_blocks_start(vms_recording *recording, const vms_block_host *host)
    VMS_OR(VMS_OFF);

/* Stops recording blocks. Once this returns, on_block is not running. vms_stop does it too. */
VMS_API void vms_blocks_stop(vms_recording *recording) VMS_OR_NOTHING;

/* The calling OS thread's blocks are not recorded between these two. Put them around code such as
 * the VM's own allocator. They nest, and never allocate. */
VMS_API void vms_blocks_mute(void) VMS_OR_NOTHING;
VMS_API void vms_blocks_unmute(void) VMS_OR_NOTHING;

/* realloc, or free if `bytes` is 0, for a block that the VM reports by itself. It costs no more
 * than they do unprofiled. */
VMS_API void *vms_realloc_unseen(void *block, size_t bytes) VMS_OR(NULL);

VMS_END_API

#endif
