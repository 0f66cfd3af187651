#include "sampler.h"

#include "collector.h"
#include "frames.h"
#include "hooks.h"
#include "walk.h"

#include <stdlib.h>

enum {
    SLOW_DEPTH = 100,
    REST_FACTOR = 20 /* After a slow walk, the program runs this many times as long. */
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

bool vml_sampler_walk(vml_state *state, vms_walk *walk) {
    if (!state->global)
        return defer_to_hook(state, walk);
    vml_walked *frames = walk->frames;
    bool collects = walk->capacity && vml_collector_in_step(state);
    walk->depth = 0;
    if (collects)
        frames[walk->depth++] = (vml_walked){.fn = VMS_FN_GC};
    lua_State *running;
    if (!vml_walk(state, walk, &running))
        return false;
    /* An error in a finaliser leaves collectgarbage without a return. */
    if (collects && VML_LOAD(state->collector.requested) && !is_in_collectgarbage(walk))
        frames[0].fn = 0;
    if (!walk->registers || !running)
        return true;
    bool renames =
        VML_LOAD(state->namer.wants_owner) && vms_now_ns() >= VML_LOAD(state->next_scan_ns);
    if (renames || (collects && !frames[0].fn) || running == VML_LOAD(state->parked))
        vml_hooks_arm(state, running);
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
