/* The code map is kept twice, as sorted arrays. Readers use one copy while a writer changes the
 * other, so a signal handler can search it even when it has interrupted the writer. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <vmscope/samples.h>

#include "os/errno_guard.h"
#include "record/names/registry.h"
#include "record/sampling/code_spans.h"

typedef struct code_range {
    uintptr_t start;
    uintptr_t last; /* Inclusive, so that a range may end at the top of the address space. */
    vms_fn fn;
    vms_tier tier;
    vms__code_spans *spans; /* Or NULL. Both copies share them. */
} code_range;

typedef struct code_copy {
    code_range *ranges;
    size_t count;
    atomic_int readers;
} code_copy;

/* Changed under the registry lock. Between changes the two copies are equal. */
static code_copy code_copies[2];
static size_t code_capacity;
static atomic_uint code_readable;

/* The index of the first range that ends at or after `address`. */
static size_t code_search(const code_copy *copy, uintptr_t address) {
    size_t low = 0;
    for (size_t high = copy->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (copy->ranges[middle].last < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const code_range *code_starting_at(const code_copy *copy, uintptr_t start) {
    size_t at = code_search(copy, start);
    return at < copy->count && copy->ranges[at].start == start ? &copy->ranges[at] : NULL;
}

/* Removes whatever overlaps `range`, and puts `range` there if `insert` is set. With `frees`, no
 * reader can reach the spans of what is removed any more. */
static void code_splice(code_copy *copy, const code_range *range, bool insert, bool frees) {
    size_t first = code_search(copy, range->start);
    size_t end = first;
    for (; end < copy->count && copy->ranges[end].start <= range->last; end++)
        if (frees)
            free(copy->ranges[end].spans);
    memmove(copy->ranges + first + insert, copy->ranges + end, (copy->count - end) * sizeof *range);
    copy->count = copy->count - (end - first) + insert;
    if (insert)
        copy->ranges[first] = *range;
}

/* Readers see both halves of the change at once. Either may be NULL, and with both it is a move. */
static bool code_change(const code_range *removed, const code_range *added) {
    code_range *grown[2] = {NULL, NULL};
    if (!removed && code_copies[0].count == code_capacity) {
        size_t capacity = code_capacity * 2 + 64;
        grown[0] = malloc(capacity * sizeof(code_range));
        grown[1] = malloc(capacity * sizeof(code_range));
        if (!grown[0] || !grown[1]) {
            free(grown[0]);
            free(grown[1]);
            return false;
        }
        code_capacity = capacity;
    }
    for (int pass = 0; pass < 2; pass++) {
        unsigned idle = !atomic_load(&code_readable);
        code_copy *copy = &code_copies[idle];
        while (atomic_load(&copy->readers) > 0)
            sched_yield();
        if (grown[pass]) {
            if (copy->count)
                memcpy(grown[pass], copy->ranges, copy->count * sizeof(code_range));
            free(copy->ranges);
            copy->ranges = grown[pass];
        }
        if (removed)
            code_splice(copy, removed, false, pass == 1 && !added);
        if (added)
            code_splice(copy, added, true, pass == 1);
        if (pass == 0)
            atomic_store(&code_readable, idle);
    }
    return true;
}

static uintptr_t code_last(uintptr_t start, uintptr_t extent) {
    return extent > UINTPTR_MAX - start ? UINTPTR_MAX : start + extent;
}

bool vms_code_add_spans(uintptr_t start, size_t size, vms_fn fn, vms_tier tier,
                        const vms_code_span *spans, size_t count) {
    VMS__KEEP_ERRNO;
    if (!size)
        return true;
    code_range added = {start, code_last(start, size - 1), fn, tier, NULL};
    if (count && !(added.spans = vms__code_spans_copy(spans, count)))
        return false;
    vms__registry_lock();
    bool done = code_change(NULL, &added);
    vms__registry_unlock();
    if (!done)
        free(added.spans);
    return done;
}

bool vms_code_add(uintptr_t start, size_t size, vms_fn fn, vms_tier tier) {
    return vms_code_add_spans(start, size, fn, tier, NULL, 0);
}

/* Removes the code at `from`, and adds it again at `*to` unless that is NULL. */
static bool code_relocate(uintptr_t from, const uintptr_t *to) {
    VMS__KEEP_ERRNO;
    vms__registry_lock();
    const code_range *found = code_starting_at(&code_copies[0], from);
    if (found) {
        code_range old = *found;
        code_range moved = old;
        moved.start = to ? *to : 0;
        moved.last = code_last(moved.start, old.last - old.start);
        code_change(&old, to ? &moved : NULL);
    }
    vms__registry_unlock();
    return found != NULL;
}

bool vms_code_move(uintptr_t from, uintptr_t to) { return code_relocate(from, &to); }

void vms_code_remove(uintptr_t start) { code_relocate(start, NULL); }

static code_copy *code_begin_reading(void) {
    for (;;) {
        unsigned readable = atomic_load(&code_readable);
        code_copy *copy = &code_copies[readable];
        atomic_fetch_add(&copy->readers, 1);
        if (atomic_load(&code_readable) == readable)
            return copy;
        atomic_fetch_sub(&copy->readers, 1);
    }
}

/* As vms_code_frames, and also sets `outermost` if there are any. */
static size_t code_look_up(uintptr_t address, vms_location *frames, size_t capacity,
                           vms_location *outermost) {
    code_copy *copy = code_begin_reading();
    size_t at = code_search(copy, address), depth = 0;
    if (at < copy->count && copy->ranges[at].start <= address) {
        const code_range *range = &copy->ranges[at];
        vms_location whole = {range->fn, range->tier, 0};
        vms_code_span span = vms__code_span_at(range->spans, address - range->start);
        const vms_location *found = span.depth ? span.frames : &whole;
        depth = span.depth ? span.depth : 1;
        for (size_t i = 0; i < depth && i < capacity; i++)
            frames[i] = found[i];
        if (outermost)
            *outermost = found[depth - 1];
    }
    atomic_fetch_sub(&copy->readers, 1);
    return depth;
}

bool vms_code_find(uintptr_t address, vms_location *found) {
    return code_look_up(address, NULL, 0, found) > 0;
}

size_t vms_code_frames(uintptr_t address, vms_location *frames, size_t capacity) {
    return code_look_up(address, frames, capacity, NULL);
}

/* Threads that were searching do not exist in a forked child, and would be waited for forever. */
static void code_forget_readers(void) {
    atomic_store(&code_copies[0].readers, 0);
    atomic_store(&code_copies[1].readers, 0);
}

__attribute__((constructor)) static void code_watch_forks(void) {
    pthread_atfork(NULL, NULL, code_forget_readers);
}
