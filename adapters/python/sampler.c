#include "sampler.h"

#include "grow.h"
#include "hooks.h"
#include "peek.h"
#include "session.h"
#include "snapshot.h"
#include "threads.h"

enum {
    /* The first attempts at a sample wait for the thread to be where it was; the rest do not. */
    ATTEMPTS_IN_PLACE = 16,
    ATTEMPTS = 24,
    /* With calls recorded, only the innermost frame is needed, and a few to fall back on. */
    FRAMES_FOR_LINE = 3,
    /* After a sample of a stack deeper than this, the thread rests for a multiple of its cost. */
    DEEP_STACK = 2000,
    REST_FACTOR = 4,
    WATCH_INTERVAL_NS = 5000000
};

static snapshot copy;
static unsigned pauses; /* Written by any thread, read by the service thread (relaxed). */

void sampler_on_pause(void *context, bool paused) {
    (void)context, (void)paused;
    __atomic_fetch_add(&pauses, 1, __ATOMIC_RELAXED);
}

static vms_tier innermost_tier(void) {
#if PYTHON_FROM(14)
    if (copy.state.current_executor)
        return VMS_TIER_JIT;
#endif
    return VMS_TIER_INTERP;
}

/* False if some frame is not one: its code is no code object, or its position lies outside it. */
static bool name_frames(last_sample *sample) {
    code_record *innermost = NULL;
    for (size_t i = 0; i < copy.depth; i++) {
        if (copy.frames[i].is_gap) {
            sample->frames[sample->depth++] = (vms_location){.fn = VMS_FN_TRUNCATED};
            continue;
        }
        code_record *record = codes_peek(copy.frames[i].code);
        ptrdiff_t position = copy.frames[i].position;
        if (!record || position < -1 || position >= (ptrdiff_t)record->length)
            return false;
        if (record->role != ROLE_PROGRAM || !code_has_begun(record, position))
            continue;
        sample->frames[sample->depth++] = (vms_location){
            record->fn, innermost ? VMS_TIER_INTERP : innermost_tier(), record->lines[position]};
        if (!innermost)
            innermost = record;
    }
    if (innermost)
        innermost->ticks++;
    return true;
}

static bool name_sample(py_thread *thread, bool in_profiler) {
    last_sample *sample = &thread->sample;
    if (!GROW(sample->frames, sample->capacity, copy.depth + 1))
        return false;
    sample->depth = 0;
    if (in_profiler)
        sample->frames[sample->depth++] = (vms_location){.fn = VMS_FN_PROFILER};
    codes_lock();
    bool named = name_frames(sample);
    codes_unlock();
    return named;
}

/* A stack with a gap, in the right place, is truer than a whole one from somewhere else. */
static bool take_sample(py_thread *thread, const PyThreadState *state) {
    bool wants_line_only = recording(VMS_RECORD_CALLS), named = false;
    if (!snapshot_begin(&copy, state))
        return false;
    for (int attempt = 0; attempt < (named ? ATTEMPTS_IN_PLACE : ATTEMPTS); attempt++) {
        bool in_profiler = __atomic_load_n(&thread->locating, __ATOMIC_RELAXED);
        if (!snapshot_take(&copy, state, wants_line_only ? FRAMES_FOR_LINE : SIZE_MAX,
                           attempt < ATTEMPTS_IN_PLACE))
            continue;
        named = name_sample(thread, in_profiler);
        if (named && (wants_line_only || !copy.has_gap))
            break;
    }
    return named;
}

/* A state has the id of the thread that made it until its own thread has started. */
static void bind_once_running(py_thread *thread) {
    if (copy.depth && !__atomic_exchange_n(&thread->bound, true, __ATOMIC_RELAXED))
        vms_thread_bind(thread->own, (int)copy.state.native_thread_id);
}

static bool read_thread(py_thread *thread, const PyThreadState *state, uint64_t now) {
    bool was_bound = __atomic_load_n(&thread->bound, __ATOMIC_RELAXED);
    if (now < thread->sample.next_ns || !take_sample(thread, state))
        return false;
    if (copy.depth > DEEP_STACK)
        thread->sample.next_ns = now + (1 + REST_FACTOR) * (vms_now_ns() - now);
    thread->sample.is_current = was_bound;
    bind_once_running(thread);
    hooks_watch(&copy.state);
    return true;
}

void sampler_tick(void *context, vms_thread *probe, vms_duration elapsed) {
    static uint64_t next_watch_ns;
    (void)context;
    py_thread *thread = vms_thread_data(probe);
    const PyThreadState *state = __atomic_load_n(&thread->state, __ATOMIC_RELAXED);
    uint64_t now = vms_now_ns();
    if (now >= next_watch_ns) {
        next_watch_ns = now + WATCH_INTERVAL_NS;
        threads_watch();
    }

    /* Otherwise a thread is read only to bind it, or to check on 3.11's profile function. */
    if (PYTHON_FROM(12) && !recording(VMS_RECORD_SAMPLES | VMS_RECORD_JIT) &&
        __atomic_load_n(&thread->bound, __ATOMIC_RELAXED))
        return;

    /* A thread that has used no CPU time is where it was, which makes idle threads nearly free. */
    last_sample *sample = &thread->sample;
    unsigned pauses_now = __atomic_load_n(&pauses, __ATOMIC_RELAXED);
    if (elapsed.cpu_ns || sample->pauses != pauses_now)
        sample->is_current = false;
    sample->pauses = pauses_now;

    if (!state)
        sample->depth = 0;
    else if (!sample->is_current && !read_thread(thread, state, now))
        return;
    if (recording(VMS_RECORD_SAMPLES))
        vms_sample(probe, sample->frames, sample->depth, NULL);
}
