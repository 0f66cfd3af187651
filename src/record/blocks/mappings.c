#include "record/blocks/mappings.h"

#include <stdarg.h>
#include <unistd.h>

#include "os/errno_guard.h"
#include "os/imports.h"
#include "os/own_memory.h"
#include "record/blocks/blocks.h"
#include "record/blocks/gate.h"

typedef struct extent {
    uintptr_t start, end;
} extent;

/* Under the lock of the live objects. */
static extent *extents;
static size_t extent_count, extent_capacity;

static void (*real_mmap64)(void);
static void *(*real_mremap)(void *old, size_t old_bytes, size_t bytes, int flags, ...);

static size_t whole_pages(size_t bytes) {
    size_t page = (size_t)getpagesize();
    return (bytes + page - 1) & ~(page - 1);
}

static size_t first_ending_after(uintptr_t address) {
    size_t low = 0, high = extent_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (extents[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void insert_extent(vms__live *live, size_t at, extent added) {
    if (!VMS__RESERVE(extents, extent_capacity, extent_count + 1)) {
        live->lost_frees++;
        return;
    }
    memmove(extents + at + 1, extents + at, (extent_count++ - at) * sizeof *extents);
    extents[at] = added;
}

/* True if any of the range was known. The live objects are told of all but the one at `spared`. */
static bool cut_extents(vms__live *live, uintptr_t from, uintptr_t to, uintptr_t spared) {
    bool was_known = false;
    for (size_t at = first_ending_after(from); at < extent_count && extents[at].start < to;) {
        extent whole = extents[at];
        was_known = true;
        if (whole.start != spared)
            vms__live_cut(live, whole.start, from, to);
        memmove(extents + at, extents + at + 1, (--extent_count - at) * sizeof *extents);
        if (whole.start < from)
            insert_extent(live, at, (extent){whole.start, from});
        at = first_ending_after(from);
        if (whole.end > to)
            insert_extent(live, at, (extent){to, whole.end});
    }
    return was_known;
}

/* Any mapping that is still known at this address was unmapped without the recorder seeing it. */
void vms__mappings_add(vms_recording *recording, uintptr_t start, size_t bytes) {
    vms__live *live = &recording->live;
    vms__spin_lock(&live->lock);
    cut_extents(live, start, start + bytes, start);
    insert_extent(live, first_ending_after(start), (extent){start, start + bytes});
    vms__spin_unlock(&live->lock);
}

static bool forget_range(const void *start, size_t bytes) {
    VMS__KEEP_ERRNO;
    uintptr_t from = (uintptr_t)start, to = from + whole_pages(bytes);
    bool is_valid = from == whole_pages(from) && to > from;
    vms_recording *recording = is_valid && VMS__PEEK(vms__blocks.is_on) ? vms__gate_enter() : NULL;
    if (!recording)
        return false;
    vms__spin_lock(&recording->live.lock);
    bool was_known = cut_extents(&recording->live, from, to, 0);
    vms__spin_unlock(&recording->live.lock);
    vms__gate_leave();
    return was_known;
}

/* Address space that is only reserved is not memory, and a stack is no part of the heap. */
static bool is_heap(int protection, int flags) {
    return (flags & MAP_ANONYMOUS) && protection != PROT_NONE &&
           !(flags & (MAP_STACK | MAP_GROWSDOWN));
}

static void *on_mmap(void *wish, size_t bytes, int protection, int flags, int descriptor,
                     off_t at) {
    void *start = mmap(wish, bytes, protection, flags, descriptor, at);
    if (start == MAP_FAILED || !VMS__PEEK(vms__blocks.is_on))
        return start;
    if (flags & MAP_FIXED)
        forget_range(start, bytes);
    if (is_heap(protection, flags))
        vms__block_made(start, whole_pages(bytes), VMS_BLOCK_MAPPING, __builtin_return_address(0));
    return start;
}

static int on_munmap(void *start, size_t bytes) {
    forget_range(start, bytes);
    return munmap(start, bytes);
}

/* Like realloc, it counts as a free and an allocation. */
static void *on_mremap(void *old, size_t old_bytes, size_t bytes, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *wish = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;
    va_end(rest);
    bool was_known = forget_range(old, old_bytes);
    void *start = real_mremap(old, old_bytes, bytes, flags, wish);
    bool failed = start == MAP_FAILED;
    if (!failed && (flags & MREMAP_FIXED))
        forget_range(start, bytes);
    if (was_known)
        vms__block_made(failed ? old : start, whole_pages(failed ? old_bytes : bytes),
                        VMS_BLOCK_MAPPING, __builtin_return_address(0));
    return start;
}

void vms__mappings_start(void) {
    static const vms__redirect redirects[] = {
        VMS__REDIRECT_ALLOCATOR("mmap", on_mmap, vms__real.map, NULL),
        VMS__REDIRECT_ALLOCATOR("mmap64", on_mmap, real_mmap64, NULL),
        VMS__REDIRECT_ALLOCATOR("munmap", on_munmap, vms__real.unmap, NULL),
        VMS__REDIRECT_ALLOCATOR("mremap", on_mremap, real_mremap, NULL)};
    extent_count = 0;
    vms__redirect_imports(redirects, sizeof redirects / sizeof *redirects);
}
