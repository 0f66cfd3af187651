#include "namer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "code_heap.h"
#include "methods.h"
#include "scopes.h"
#include "session.h"
#include "waits.h"
#include "walker.h"

enum { MOST_CACHED = 1 << 20, COUNT_BITS = 8, USUAL_DEPTH = 128, DEEPEST_EVENT = 8192 };

/* Most frames of a stack were in the last one too, and to decode one takes system calls. */
static struct {
    pthread_mutex_t lock;
    vms_map frames; /* From a raw frame to 1 more than the index of its first entry in `locations`.
                       The low COUNT_BITS hold the number of its entries. */
    vms_location *locations;
    size_t used;
    uint64_t epoch;
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void empty_cache(void) {
    vms_map_clear(&cache.frames);
    cache.used = 0;
}

static size_t add_place(vms_location *into, method_place place, vms_tier tier) {
    *into = (vms_location){place.fn, place.is_native ? VMS_TIER_NATIVE : tier, place.line};
    return !place.is_hidden;
}

static size_t decode_interpreted(const raw_frame *frame, vms_location *into) {
    method_place place = method_at_address(frame->code, frame->position + frame->detail);
    if (frame->detail && !place.has_position)
        place = method_at_address(frame->code, frame->position);
    return add_place(into, place, VMS_TIER_INTERP);
}

static size_t decode_compiled(const raw_frame *frame, vms_location *into) {
    code_scope scopes[MOST_SCOPES];
    int level = FIELD(uint8_t, frame->code, layout.nmethod.level);
    size_t count = scopes_at(frame->code, (uint32_t)frame->detail, frame->position, scopes);
    if (!count)
        return add_place(into, (method_place){.fn = VMS_FN_UNKNOWN}, VMS_TIER_UNKNOWN);
    size_t shown = 0;
    for (size_t i = 0; i < count; i++)
        shown += add_place(into + shown, method_at(scopes[i].method, scopes[i].index),
                           tier_of_level(level, i + 1 < count));
    return shown;
}

/* Needs the lock. The locations last until the next call. */
static const vms_location *locations_of(const raw_frame *frame, size_t *count) {
    bool is_compiled = frame->kind == FRAME_COMPILED;
    /* A compiled frame's key is odd, and a Method's address is not. */
    uintptr_t key = is_compiled ? (uintptr_t)frame->detail << 1 | 1 : frame->code;
    uintptr_t subkey = frame->position + (is_compiled ? 0 : frame->detail);
    uint64_t run = vms_map_get(&cache.frames, key, subkey);
    if (run) {
        *count = run % (1 << COUNT_BITS);
        return cache.locations + (run >> COUNT_BITS) - 1;
    }
    if (cache.used + MOST_SCOPES > MOST_CACHED || cache.frames.count > MOST_CACHED)
        empty_cache();
    vms_location *first = cache.locations + cache.used;
    *count = is_compiled ? decode_compiled(frame, first) : decode_interpreted(frame, first);
    if (vms_map_put(&cache.frames, key, subkey, (cache.used + 1) << COUNT_BITS | *count))
        cache.used += *count;
    return first;
}

/* Gives the number of locations, of which it writes `capacity` at most. */
static size_t name_frames(const raw_frame *frames, size_t depth, vms_location *stack,
                          size_t capacity) {
    size_t total = 0;
    pthread_mutex_lock(&cache.lock);
    uint64_t epoch = methods_epoch();
    if (cache.epoch != epoch)
        empty_cache();
    cache.epoch = epoch;
    if (!cache.locations)
        cache.locations = malloc(MOST_CACHED * sizeof *cache.locations);
    for (const raw_frame *frame = frames; frame < frames + depth; frame++) {
        bool is_phase = frame->kind == FRAME_PHASE || frame->kind == FRAME_HELD;
        vms_location single = {is_phase ? (vms_fn)frame->code : VMS_FN_UNKNOWN, VMS_TIER_NATIVE, 0};
        size_t count = 1;
        const vms_location *found =
            is_phase || !cache.locations ? &single : locations_of(frame, &count);
        if (total + count <= capacity)
            memcpy(stack + total, found, count * sizeof *found);
        total += count;
    }
    pthread_mutex_unlock(&cache.lock);
    return total;
}

bool namer_name_sample(void *context, vms_thread *recorded, vms_naming *naming) {
    (void)context;
    const raw_frame *frames = naming->frames;
    vms_location *stack = naming->stack;
    size_t depth = naming->stack_depth =
        name_frames(frames, naming->depth, stack, naming->capacity);
    if (!depth || depth > naming->capacity)
        return true;
    if (stack[depth - 1].fn == VMS_FN_TRUNCATED)
        vms_loss(session.recording, "stacks whose outer frames could not be reached", 1);
    if (naming->address && !code_heap_contains(naming->address))
        stack->tier = VMS_TIER_NATIVE;
    if (naming->state != VMS_STATE_BLOCKED)
        return true;
    if (frames->kind == FRAME_HELD && depth > 1 && waits_by_choice(stack[1].fn))
        memmove(stack, stack + 1, (naming->stack_depth = --depth) * sizeof *stack);
    else if (frames->kind == FRAME_HELD)
        return true;
    const jvm_thread *thread = vms_thread_data(recorded);
    naming->state = waits_state(stack, depth, thread->is_main);
    return true;
}

static bool make_room(event_buffer *buffer, size_t capacity, size_t item_size) {
    void *items = capacity > buffer->capacity ? malloc(capacity * item_size) : NULL;
    if (items) {
        free(buffer->items);
        *buffer = (event_buffer){items, capacity};
    }
    return items != NULL;
}

uint32_t namer_locate(jvm_thread *thread, bool is_at_monitor) {
    event_buffer *frames = &thread->frames, *stack = &thread->stack;
    make_room(frames, USUAL_DEPTH, sizeof(raw_frame));
    vms_walk walk = {0};
    do {
        walk = (vms_walk){.frames = frames->items, .capacity = frames->capacity};
        walker_walk_own(thread, &walk);
    } while (walk.is_cut && frames->capacity < DEEPEST_EVENT &&
             make_room(frames, frames->capacity * 4, sizeof(raw_frame)));
    if (is_at_monitor)
        walker_step_back(&walk);
    if (walk.is_cut && walk.depth) {
        ((raw_frame *)walk.frames)[walk.depth - 1] =
            (raw_frame){.code = VMS_FN_TRUNCATED, .kind = FRAME_PHASE};
        vms_loss(session.recording, "outer frames of events over 8,192 frames deep", 1);
    }
    size_t depth = 0;
    do
        depth = name_frames(walk.frames, walk.depth, stack->items, stack->capacity);
    while (depth > stack->capacity && make_room(stack, 2 * depth, sizeof(vms_location)));
    depth = depth > stack->capacity ? 0 : depth;
    const vms_location *locations = stack->items;
    vms_locate(thread->recorded, locations, depth);
    thread->located_wait_ns = 0;
    for (size_t i = 0; i < depth; i++)
        if (locations[i].tier != VMS_TIER_NATIVE)
            return locations[i].line;
    return 0;
}

void namer_stop(void) {
    pthread_mutex_lock(&cache.lock);
    empty_cache();
    free(cache.locations);
    cache.locations = NULL;
    pthread_mutex_unlock(&cache.lock);
}
