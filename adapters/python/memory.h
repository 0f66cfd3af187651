/* Allocations and frees, seen through Python's object and memory allocators. Needs the global lock.
 */
#ifndef VMSCOPE_PYTHON_MEMORY_H
#define VMSCOPE_PYTHON_MEMORY_H

#include "newest.h"
#include "skim.h"

/* What tells this module the classes of objects; see object_tracer.h. */
typedef struct {
    void (*start)(void), (*keep)(void), (*stop)(void);
} memory_tracer;

/* The tracer must last as long as the process. */
void memory_init(const memory_tracer *tracer);

/* Does nothing unless allocations are recorded. */
void memory_install(void);
void memory_uninstall(void);

/* For a pause: takes the hooks out, or keeps them for frees alone if objects may be tracked. */
void memory_rest(void);
void memory_wake(void);

/* True while the hooks are in for frees alone. */
MODULE_WIDE bool memory_ignores_births;

void memory_consider_block(void *block, size_t bytes, vms_label type);
void memory_consider_free(void *block);

/* For an object from a free list, which skim_chooses_object has chosen. */
void memory_consider_recycled(void *block, size_t bytes);

/* `type` is 0 for an object. */
static inline void memory_allocated(void *block, size_t bytes, vms_label type) {
    if (!memory_ignores_births && !skim_passes_over(block, bytes))
        memory_consider_block(block, bytes, type);
}

static inline void memory_freed(void *block) {
    if (!skim_knows_unrecorded(block))
        memory_consider_free(block);
}

/* True inside the allocators, whose own calls of malloc are for blocks that are reported here. */
bool memory_is_allocating(void);

/* Says where the running thread's next allocation happens. False if that is the profiler's. */
bool memory_locate(py_thread *thread, uint32_t *line);

#endif
