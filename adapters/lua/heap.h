/* The collector's state, read from Lua's structs. The service thread and signal handlers read it
 * while the program runs, so every read is a single load. */
#ifndef VML_HEAP_H
#define VML_HEAP_H

#include "layout.h"

#define VM_PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

/* Lua moves this at the end of each step of collection, and not when it allocates or frees. */
static inline ptrdiff_t vm_gc_threshold(const vm_global *g) {
    return (ptrdiff_t)VM_PEEK(g->threshold);
}

static inline ptrdiff_t vm_heap_bytes(const vm_global *g) {
#if LUA_VERSION_NUM == 501
    return (ptrdiff_t)VM_PEEK(g->total);
#elif LUA_VERSION_NUM <= 504
    return vm_gc_threshold(g) + VM_PEEK(g->debt);
#else
    return vm_gc_threshold(g) - VM_PEEK(g->debt);
#endif
}

/* Whether Lua will take a step at its next chance, once the heap has grown by `bytes`. */
static inline bool vm_gc_due(const vm_global *g, ptrdiff_t bytes) {
#if LUA_VERSION_NUM == 501
    return g->total + (size_t)bytes >= g->threshold;
#elif LUA_VERSION_NUM <= 504
    return g->debt + bytes > 0;
#else
    return g->debt - bytes <= 0;
#endif
}

static inline bool vm_gc_running(const vm_global *g) {
#if LUA_VERSION_NUM == 501
    return (ptrdiff_t)g->threshold >= 0;
#elif LUA_VERSION_NUM <= 503 || LUA_VERSION_RELEASE_NUM < 50404
    return g->running;
#else
    return !g->running;
#endif
}

/* True during and between minor collections. */
static inline bool vm_gc_generational(const vm_global *g) {
#if LUA_VERSION_NUM == 501 || LUA_VERSION_NUM == 503
    (void)g;
    return false;
#else
    return g->mode == (LUA_VERSION_NUM == 502 ? 2 : 1);
#endif
}

static inline bool vm_gc_sweeping(const vm_global *g) {
    uint8_t phase = VM_PEEK(g->phase);
    return phase >= VM_GC_FIRST_SWEEP && phase <= VM_GC_LAST_SWEEP;
}

static inline bool vm_gc_between_cycles(const vm_global *g) {
    return g->phase == VM_GC_PAUSE || (vm_gc_generational(g) && g->phase == VM_GC_PROPAGATE);
}

/* Changes when a step has run, or has got as far as another phase. */
static inline uint64_t vm_gc_epoch(const vm_global *g) {
    uint64_t stage = (uint64_t)VM_PEEK(g->white) | (uint64_t)VM_PEEK(g->phase) << 8;
    return (uint64_t)vm_gc_threshold(g) ^ stage << 48;
}

/* Changes as soon as the collector does any work. */
static inline uint64_t vm_gc_cursor(const vm_global *g) {
    uint64_t cursor = (uintptr_t)VM_PEEK(g->gray) * 31 + (uintptr_t)VM_PEEK(g->sweep);
#if LUA_VERSION_NUM == 501
    cursor += (uint64_t)VM_PEEK(g->swept_strings);
#endif
    return cursor << 16 | (uint64_t)VM_PEEK(g->phase) << 8 | VM_PEEK(g->white);
}

static inline uint8_t vm_gc_cursor_white(uint64_t cursor) { return (uint8_t)cursor; }

#endif
