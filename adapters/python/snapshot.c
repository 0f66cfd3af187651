#include "snapshot.h"

#include "grow.h"
#include "peek.h"

#define FRAME_HEADER offsetof(py_frame, localsplus)

/* Patch releases add fields at the end, so the state may be shorter than in these headers. */
#if PYTHON_FROM(14)
#define STATE_SIZE offsetof(PyThreadState, dict_global_version)
#else
#define STATE_SIZE offsetof(PyThreadState, exc_state)
#endif

enum {
    PAGE = 4096,
    /* More of the data stack would save a later read, but delay the copy of its top. */
    BELOW_TOP = 1024,
    ABOVE_TOP = 512,
    MAX_STRAYS = 16,
    MAX_POSITION = 1 << 20
};

static_assert(PAGE + FRAME_HEADER <= GLIMPSE_BYTES && MAX_STRAYS + 4 <= GLIMPSE_PIECES &&
                  2 * sizeof(void *) + STATE_SIZE + BELOW_TOP + ABOVE_TOP +
                          MAX_STRAYS * FRAME_HEADER <=
                      GLIMPSE_BYTES,
              "every glimpse must fit");

/* Most frames lie one after another in the thread's data stack, whose top is copied in the same
 * instant as the state. Any others are read as they come up, which may be too late. */
static glimpse instant, later;

/* What the attempts at this sample have found so far. */
static struct {
    uintptr_t slot, innermost; /* Of the first that could tell. */
    /* Frames outside the data stack: those of generators, and where C code entered Python. */
    uintptr_t strays[MAX_STRAYS];
    size_t stray_count;
} sought;

static bool read_frame(uintptr_t address, py_frame *frame, bool is_in_data_stack) {
    if (address % sizeof(void *))
        return false;
    if (glimpse_read(&instant, address, frame, FRAME_HEADER))
        return true;
    if (!glimpse_read(&later, address, frame, FRAME_HEADER)) {
        /* In the data stack callers lie below, but only the frame's page is sure to be mapped. */
        size_t below = is_in_data_stack ? address % PAGE : 0;
        later.count = 0;
        glimpse_add(&later, address - below, below + FRAME_HEADER);
        glimpse_take(&later);
        if (!glimpse_read(&later, address, frame, FRAME_HEADER))
            return false;
    }
    if (frame->owner != FRAME_OWNED_BY_THREAD && sought.stray_count < MAX_STRAYS)
        sought.strays[sought.stray_count++] = address;
    return true;
}

#if PYTHON_FROM(13)
static void add_slot(const PyThreadState *state, uintptr_t slot) { (void)state, (void)slot; }
static bool slot_held(const PyThreadState *copy, const PyThreadState *state) {
    (void)copy, (void)state;
    return true;
}
#else
/* The slot for the innermost frame is on the C stack, and each call from C into Python has its own.
 * A copy of it counts only if the state points there both before and after. */
static void add_slot(const PyThreadState *state, uintptr_t slot) {
    glimpse_add(&instant, (uintptr_t)&state->cframe, sizeof(void *));
    glimpse_add(&instant, slot, sizeof(void *));
}

static bool slot_held(const PyThreadState *copy, const PyThreadState *state) {
    void *before;
    return glimpse_read(&instant, (uintptr_t)&state->cframe, &before, sizeof before) &&
           before == copy->cframe;
}
#endif

/* Where to copy from is known only from `copy`, the last copy of the state, which this renews. The
 * pieces that change soonest come first. */
static bool copy_instant(PyThreadState *copy, const PyThreadState *state, bool in_same_place) {
    uintptr_t top = (uintptr_t)copy->datastack_top, chunk = (uintptr_t)copy->datastack_chunk;
    uintptr_t limit = (uintptr_t)copy->datastack_limit;
    instant.count = later.count = 0;
    add_slot(state,
             in_same_place && sought.slot ? sought.slot : (uintptr_t)frame_slot(copy, state));
    glimpse_add(&instant, (uintptr_t)state, STATE_SIZE);
    if (chunk && chunk <= top && top <= limit) {
        size_t below = Py_MIN(top - chunk, (uintptr_t)BELOW_TOP);
        glimpse_add(&instant, top - below, below + Py_MIN(limit - top, (uintptr_t)ABOVE_TOP));
    }
    for (size_t i = 0; i < sought.stray_count; i++)
        glimpse_add(&instant, sought.strays[i], FRAME_HEADER);
    glimpse_take(&instant);
    return glimpse_read(&instant, (uintptr_t)state, copy, STATE_SIZE);
}

static bool find_innermost(const PyThreadState *copy, const PyThreadState *state,
                           bool in_same_place, uintptr_t *innermost) {
    uintptr_t slot = (uintptr_t)frame_slot(copy, state);
    if (!sought.slot)
        sought.slot = slot;
    if ((in_same_place && slot != sought.slot) || !slot_held(copy, state) ||
        !glimpse_read(&instant, slot, innermost, sizeof *innermost))
        return false;
    if (!sought.innermost)
        sought.innermost = *innermost;
    return !in_same_place || *innermost == sought.innermost;
}

/* The frame of the data stack that ends at `end`, or 0. Frames are linked from callee to caller
 * alone, so this looks for a header whose code asks for just that much room. */
static uintptr_t frame_ending_at(uintptr_t end) {
    py_frame frame;
    for (uintptr_t at = end - FRAME_HEADER; glimpse_read(&instant, at, &frame, FRAME_HEADER);
         at -= sizeof(void *)) {
        PyCodeObject code;
        if (frame.owner == FRAME_OWNED_BY_THREAD && (size_t)frame_position(&frame) < MAX_POSITION &&
            peek(&code, frame_code(&frame), offsetof(PyCodeObject, co_code_adaptive)) &&
            code.ob_base.ob_base.ob_type == &PyCode_Type && frame_size(&code) == end - at)
            return at;
    }
    return 0;
}

static bool append(snapshot *to, snapshot_frame frame) {
    if (!GROW(to->frames, to->capacity, to->depth + 1))
        return false;
    to->frames[to->depth++] = frame;
    return true;
}

static bool follow_callers(snapshot *into, uintptr_t address, size_t limit) {
    uintptr_t milestone = 0, unvisited_top = (uintptr_t)into->state.datastack_top;
    for (size_t steps = 1; address && into->depth < limit; steps++) {
        py_frame frame;
        /* A torn chain can be a loop, which comes back to the last milestone. */
        if (address == milestone || !read_frame(address, &frame, unvisited_top - address < PAGE))
            return false;
        if (!(steps & (steps - 1)))
            milestone = address;
        if (frame.owner == FRAME_OWNED_BY_THREAD)
            unvisited_top = address;
        address = (uintptr_t)frame.previous;
        if (!frame_is_shim(&frame) &&
            !append(into, (snapshot_frame){frame_code(&frame), frame_position(&frame), false}))
            return false;
        /* A generator forgets its caller when it yields. Other generators may have lain between
         * it and the data stack. */
        if (!address && frame.owner == FRAME_OWNED_BY_GENERATOR) {
            into->has_gap = true;
            address = frame_ending_at(unvisited_top);
            if (!append(into, (snapshot_frame){.is_gap = true}))
                return false;
        }
    }
    return true;
}

/* A first copy is slow, and so less of an instant, because the caches are cold. This one is thrown
 * away. Following its frames would take a time that depends on them, and bias the next. */
bool snapshot_begin(snapshot *into, const PyThreadState *state) {
    memset(&sought, 0, sizeof sought);
    return peek(&into->state, state, STATE_SIZE) && copy_instant(&into->state, state, false);
}

bool snapshot_take(snapshot *into, const PyThreadState *state, size_t limit, bool in_same_place) {
    uintptr_t innermost;
    into->depth = 0;
    into->has_gap = false;
    return copy_instant(&into->state, state, in_same_place) &&
           find_innermost(&into->state, state, in_same_place, &innermost) &&
           follow_callers(into, innermost, limit);
}
