#include "sampler.h"

#include "borrowing.h"
#include "collector.h"
#include "finder.h"
#include "frames.h"
#include "hooks.h"
#include "joining.h"
#include "redis.h"
#include "roster.h"
#include "walk.h"

#include <stdlib.h>

enum {
    SLOW_DEPTH = 100,
    REST_FACTOR = 20, /* After a slow walk, the program runs this many times as long. */
    MOST_NESTED_STATES = 16,
    /* A search of the machine stack takes system calls, so one that keeps failing is made rarer. */
    EAGER_SEARCHES = 64,
    MISSES_PER_SEARCH = 16
};

static bool defer_to_hook(vml_state *state, vms_walk *walk) {
    uint64_t rest_until = VML_LOAD(state->sampler.rest_until_ns);
    if (!walk->registers)
        return false;
    walk->is_deferred = true;
    if (!rest_until || vms_now_ns() >= rest_until) {
        VML_STORE(state->sampler.is_deferred, true);
        vml_hooks_arm(state, VML_LOAD(state->running));
    }
    return true;
}

static bool is_in_collectgarbage(const vms_walk *walk) {
    const vml_walked *frames = walk->frames;
    for (size_t i = 0; i < walk->depth; i++)
        if (vml_collector_is_wrapper(frames[i].code))
            return true;
    return walk->is_cut;
}

/* `running` is NULL, or a coroutine of the state that nothing may lead to. */
static bool walk_state(vml_state *state, vms_walk *walk, lua_State *running) {
    if (!state->global)
        return defer_to_hook(state, walk);
    vml_walked *frames = walk->frames;
    bool collects = !walk->depth && walk->capacity && vml_collector_in_step(state);
    if (collects)
        frames[walk->depth++] = (vml_walked){.fn = VMS_FN_GC};
    if (!vml_walk(state, walk, &running))
        return false;
    /* An error in a finaliser leaves collectgarbage without a return. */
    if (collects && VML_LOAD(state->collector.requested) && !is_in_collectgarbage(walk))
        frames[0].fn = 0;
    if (!walk->registers || !running)
        return true;
    bool is_in_redis = vml_redis_add_root(state, walk);
    if (is_in_redis)
        VML_STORE(state->sampler.wants_names, true);
    bool renames = is_in_redis || (VML_LOAD(state->namer.wants_owner) &&
                                   vms_now_ns() >= VML_LOAD(state->next_scan_ns));
    if ((renames || VML_LOAD(state->is_resting)) && !vml_is_in_sethook(walk->address))
        vml_hooks_insist(state, running);
    else if ((collects && !frames[0].fn) || running == VML_LOAD(state->parked))
        vml_hooks_arm(state, running);
    return true;
}

/* A host may move a state to another OS thread at any call, and says nothing. But Lua keeps an
 * address on the machine stack of the thread that makes a protected call. */
static bool runs_on(const vml_state *state, const vml_runner *runner) {
    if (!state->is_sampled || state->recording != runner->recording)
        return false;
    bool ran_here_last = VML_LOAD(state->runner) == runner && VML_LOAD(state->runs_on);
    if (runner->is_private || state->has_private_runner || !state->global)
        return ran_here_last;
    const void *jump = vm_error_jump(state->main);
    if (vml_runner_has_on_stack(runner, jump))
        return true;
    if (!ran_here_last)
        return false;
    if (jump)
        return VML_LOAD(state->sampler.is_off_stack);
    return VML_LOAD(state->announced_count) > 1 || vm_has_frames(state->main) ||
           vml_collector_in_step(state);
}

static bool is_off_stack(const vml_state *state) {
    const vml_runner *runner = VML_LOAD(state->runner);
    const void *jump = state->global && runner ? vm_error_jump(state->main) : NULL;
    return jump && !state->has_private_runner && !vml_runner_has_on_stack(runner, jump);
}

bool vml_sampler_has_lost(const vml_state *state) {
    return is_off_stack(state) && !VML_LOAD(state->sampler.is_off_stack);
}

void vml_sampler_note_stack(vml_state *state) {
    VML_STORE(state->sampler.is_off_stack, is_off_stack(state));
}

/* A number that is lower for a state that was entered later, since the machine stack grows
 * downwards. */
static uintptr_t nesting_of(const vml_state *state) {
    return state->global ? (uintptr_t)vm_error_jump(state->main) : 0;
}

/* Finds a coroutine that a host with its own copy of Lua has resumed, or a state to attach to. */
static bool search_and_walk(vml_runner *runner, vms_walk *walk) {
    bool is_due = runner->misses < EAGER_SEARCHES || runner->misses % MISSES_PER_SEARCH == 0;
    runner->misses++;
    lua_State *L = is_due ? vml_find_interrupted(walk->registers) : NULL;
    if (!L)
        return true;
    size_t slot = 0;
    vml_state *state;
    while ((state = vml_roster_next(&slot)) && state->global != vm_of(L)->global)
        continue;
    if (state && state->recording == runner->recording) {
        runner->misses = 0;
        return !state->is_sampled || state->has_private_runner || walk_state(state, walk, L);
    }
    if (!vml_joining_is_on() || vml_is_in_sethook(walk->address))
        return true;
    if (state) /* It has not run a hook since the last attach. */
        vml_hooks_insist(state, L);
    else
        vml_borrow_hook(L);
    return true;
}

bool vml_sampler_walk(vml_runner *runner, vms_walk *walk) {
    vml_state *nested[MOST_NESTED_STATES]; /* Innermost first. */
    size_t count = 0, slot = 0;
    for (vml_state *state; count < MOST_NESTED_STATES && (state = vml_roster_next(&slot));) {
        if (!runs_on(state, runner))
            continue;
        size_t place = count++;
        for (; place && nesting_of(nested[place - 1]) > nesting_of(state); place--)
            nested[place] = nested[place - 1];
        nested[place] = state;
    }
    walk->depth = 0;
    for (size_t i = 0; i < count; i++)
        if (!walk_state(nested[i], walk, NULL))
            return false;
    bool has_missed = !walk->depth && !walk->is_deferred && walk->registers && !runner->is_private;
    return !has_missed || search_and_walk(runner, walk);
}

/* False if the state's own thread has yet to name the frame, and may still do so. */
static bool locate(const vml_walked *frame, bool is_last_chance, vms_location *location) {
    vml_state *state = frame->code ? vml_roster_find(frame->slot, frame->serial) : NULL;
    *location = frame->code ? (vms_location){0} : (vms_location){frame->fn, .line = frame->line};
    if (!state)
        return true;
    bool is_root = vml_redis_is_root(frame);
    if (vml_redis_is_host() && (frame->pc || is_root) &&
        !vml_namer_known(&state->namer, frame->code)) {
        if (!is_last_chance && state->is_sampled)
            return false;
        if (is_root)
            return true;
    }
    *location = vml_namer_locate(&state->namer, &state->natives, frame);
    return true;
}

bool vml_sampler_name(vms_naming *naming) {
    const vml_walked *frames = naming->frames;
    vms_location location = {0};
    naming->stack_depth = 0;
    for (size_t i = 0; i < naming->depth; i++) {
        vms_fn callee = location.fn;
        /* The deepest stacks are recursions, so a frame that equals the one before is not named
         * again. */
        if ((!i || memcmp(&frames[i], &frames[i - 1], sizeof *frames) != 0) &&
            !locate(&frames[i], naming->is_last_chance, &location))
            return false;
        if (location.fn && !(vml_redis_is_root(&frames[i]) && location.fn == callee))
            naming->stack[naming->stack_depth++] = location;
    }
    return true;
}

void vml_sampler_submit(vml_state *state, lua_State *L, const lua_Debug *event) {
    uint64_t start = vms_now_ns();
    vml_frame frame = vml_innermost(state, L);
    /* A function that is being entered has not run yet. */
    if (vml_is_call(event))
        frame = vml_caller(state, frame);
    size_t depth = vml_frames_capture(state, frame, SIZE_MAX, VML_IN_HOOK);
    vml_walked *frames = calloc(depth + 1, sizeof *frames);
    for (size_t i = 0; frames && i < depth; i++)
        frames[i] = (vml_walked){.fn = state->locations[i].fn, .line = state->locations[i].line};
    if (frames)
        vms_stack_submit(state->thread, frames, depth);
    free(frames);
    if (state->natives.wants_scan)
        vml_frames_scan(state, L);

    /* lua_getstack takes time in proportion to the level. */
    uint64_t end = vms_now_ns();
    VML_STORE(state->sampler.rest_until_ns,
              depth >= SLOW_DEPTH ? end + REST_FACTOR * (end - start) : 0);
    VML_STORE(state->sampler.is_deferred, false);
}
