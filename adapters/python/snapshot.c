#include "snapshot.h"

#include "grow.h"
#include "peek.h"

#define FRAME_HEADER offsetof(py_frame, localsplus)

enum { PAGE = 4096, BELOW_TOP = 3 * PAGE / 2, ABOVE_TOP = PAGE / 4 };

/* A copy of some memory. */
typedef struct {
    uintptr_t start, end;
    char bytes[BELOW_TOP + ABOVE_TOP];
} window;

/* Most frames lie one after another in the thread's data stack, whose top is copied together with
 * the pointer to the innermost. Generators, and the deeper frames, are read as they come up. */
static window stack_top, elsewhere;

static bool copy_from(const window *from, uintptr_t address, py_frame *frame) {
    if (address < from->start || address > from->end || from->end - address < FRAME_HEADER)
        return false;
    memcpy(frame, from->bytes + (address - from->start), FRAME_HEADER);
    return true;
}

static bool read_frame(uintptr_t address, py_frame *frame) {
    if (address % sizeof(void *))
        return false;
    if (copy_from(&stack_top, address, frame) || copy_from(&elsewhere, address, frame))
        return true;
    /* Callers lie below, and only the frame's own page is sure to be mapped. */
    elsewhere.start = address & ~(uintptr_t)(PAGE - 1);
    elsewhere.end = address + FRAME_HEADER;
    return peek(elsewhere.bytes, (void *)elsewhere.start, elsewhere.end - elsewhere.start) &&
           copy_from(&elsewhere, address, frame);
}

static bool read_top(const PyThreadState *copy, const PyThreadState *state, uintptr_t *innermost) {
    uintptr_t top = (uintptr_t)copy->datastack_top, chunk = (uintptr_t)copy->datastack_chunk;
    uintptr_t limit = (uintptr_t)copy->datastack_limit;
    bool is_whole = chunk && chunk <= top && top <= limit;
    stack_top.start = is_whole ? top - Py_MIN(top - chunk, (uintptr_t)BELOW_TOP) : 0;
    stack_top.end = is_whole ? top + Py_MIN(limit - top, (uintptr_t)ABOVE_TOP) : 0;
    elsewhere.start = elsewhere.end = 0;
    return peek_both(
        (peek_request){innermost, frame_slot(copy, state), sizeof *innermost},
        (peek_request){stack_top.bytes, (void *)stack_top.start, stack_top.end - stack_top.start});
}

bool snapshot_take(snapshot *into, const PyThreadState *state, size_t limit) {
    /* Patch releases add fields at the end, so the state may be shorter than in these headers. */
#if PYTHON_FROM(14)
    const size_t state_size = offsetof(PyThreadState, dict_global_version);
#else
    const size_t state_size = offsetof(PyThreadState, exc_state);
#endif
    uintptr_t address;
    if (!peek(&into->state, state, state_size) || !read_top(&into->state, state, &address))
        return false;

    into->depth = 0;
    into->is_rooted = true;
    uintptr_t milestone = 0;
    for (size_t steps = 1; address && into->depth < limit; steps++) {
        py_frame frame;
        /* A torn chain can be a loop, which comes back to the last milestone. */
        if (address == milestone || !read_frame(address, &frame))
            return false;
        if (!(steps & (steps - 1)))
            milestone = address;
        address = (uintptr_t)frame.previous;
        into->is_rooted = address || frame.owner != FRAME_OWNED_BY_GENERATOR;
        if (frame_is_shim(&frame))
            continue;
        if (!GROW(into->frames, into->capacity, into->depth + 1))
            return false;
        into->frames[into->depth++] = (snapshot_frame){frame_code(&frame), frame_position(&frame)};
    }
    return true;
}
