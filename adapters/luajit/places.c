#include "places.h"

#include "newest.h"
#include "trail.h"

#include <string.h>

enum { FREE_PATHS = 1000, NS_PER_PATH = 5000000, FREE_REPORTS = 4000, NS_PER_REPORT = 500000 };

void vmj_places_start(vmj_state *state) {
    memset(state->places.tallies, 0, sizeof state->places.tallies);
    state->places.paths_spent = state->places.reports_spent = state->places.paths_missing = 0;
    state->places.started_ns = state->elapsed_ns;
}

vmj_ration vmj_places_allow(vmj_state *state) {
    uint64_t elapsed_ns = state->elapsed_ns - state->places.started_ns;
    if (state->places.paths_spent < FREE_PATHS + elapsed_ns / NS_PER_PATH) {
        state->places.paths_spent++;
        return VMJ_WITH_PATH;
    }
    if (state->places.reports_spent < FREE_REPORTS + elapsed_ns / NS_PER_REPORT) {
        state->places.reports_spent++;
        return VMJ_AT_ONCE;
    }
    return VMJ_HELD_BACK;
}

void vmj_places_locate(vmj_state *state, const vmj_coroutine *running) {
    vmj_newest_report(state);
    vmj_trail_forget(state);
    vms_location *locations = state->scratch_locations;
    vmj_stack stack = vmj_scratch_stack(state, VMJ_PATH_FRAMES);
    vmj_stack_walk(&stack, state->global, &state->turns, running);
    size_t depth = vmj_name_frames(&state->namer, stack.frames, stack.depth, locations);
    if (stack.truncated)
        locations[depth++] = (vms_location){.fn = VMS_FN_TRUNCATED};
    vms_locate(state->thread, locations, depth);
}

static void report_now(vmj_state *state, vms_jit_event *event, bool with_path) {
    vmj_newest_report(state);
    vmj_trail_forget(state);
    if (state->features & VMS_RECORD_CALLS) {
        /* The recorder knows the path. */
    } else if (with_path) {
        vmj_places_locate(state, vmj_execution_of(state->global)->running);
    } else {
        vms_location alone[] = {{.fn = event->fn}, {.fn = VMS_FN_TRUNCATED}};
        vms_locate(state->thread, alone, 2);
        state->places.paths_missing += event->count ? event->count : 1;
    }
    event->size = sizeof *event;
    vms_jit(state->thread, event);
}

static void report_tally(vmj_state *state, vmj_tally *held) {
    if (!held->count)
        return;
    report_now(state,
               &(vms_jit_event){.kind = held->kind,
                                .tier = VMS_TIER_INTERP,
                                .fn = held->fn,
                                .line = held->line,
                                .reason = held->reason,
                                .cause_fn = held->cause_fn,
                                .cause_line = held->cause_line,
                                .count = held->count,
                                .time_ns = held->time_ns},
               false);
    *held = (vmj_tally){0};
}

static void hold_back(vmj_state *state, const vms_jit_event *event) {
    vmj_tally like = {event->fn,         event->cause_fn, event->line,
                      event->cause_line, event->reason,   .kind = event->kind};
    uint64_t key = (uint64_t)(like.fn << 12 ^ like.line) << 32 |
                   (like.reason << 20 ^ like.cause_fn << 10 ^ like.cause_line);
    vmj_tally *held =
        &state->places.tallies[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - VMJ_TALLY_BITS)];
    if (!held->count || held->kind != like.kind ||
        memcmp(held, &like, offsetof(vmj_tally, reason)) != 0 || held->reason != like.reason) {
        report_tally(state, held);
        *held = like;
    }
    held->count += event->count ? event->count : 1;
    held->time_ns += event->time_ns;
}

void vmj_places_report(vmj_state *state, vms_jit_event *event, vmj_ration ration) {
    if (ration != VMJ_HELD_BACK)
        report_now(state, event, ration == VMJ_WITH_PATH);
    else if (!vms_is_paused(state->recording))
        hold_back(state, event);
}

void vmj_places_report_held(vmj_state *state) {
    for (vmj_tally *held = state->places.tallies;
         held < state->places.tallies + (1 << VMJ_TALLY_BITS); held++)
        report_tally(state, held);
    if (state->places.paths_missing)
        vms_loss(state->recording,
                 "call paths of JIT events, which are rationed (counts are exact)",
                 state->places.paths_missing);
    state->places.paths_missing = 0;
}
