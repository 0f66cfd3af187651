#include "places.h"

#include "adapter.h"
#include "heap.h"
#include "trail.h"

#include <string.h>

enum {
    MAX_PATH_FRAMES = 256,
    FREE_PATHS = 1000,
    NS_PER_PATH = 5000000,
    FREE_REPORTS = 4000,
    NS_PER_REPORT = 500000,
    TALLY_BITS = 11
};

typedef struct tally {
    vms_fn fn, cause_fn;
    uint32_t line, cause_line;
    vms_label reason;
    uint32_t kind : 4, count : 28; /* A count of 0 marks a free entry. */
    uint64_t time_ns;
} tally;

static tally tallies[1 << TALLY_BITS];
static uint64_t started_ns, paths_spent, reports_spent, paths_missing;

void vmj_places_start(void) {
    memset(tallies, 0, sizeof tallies);
    paths_spent = reports_spent = paths_missing = 0;
    started_ns = vmj.elapsed_ns;
}

vmj_ration vmj_places_allow(void) {
    uint64_t elapsed_ns = vmj.elapsed_ns - started_ns;
    if (paths_spent < FREE_PATHS + elapsed_ns / NS_PER_PATH) {
        paths_spent++;
        return VMJ_WITH_PATH;
    }
    if (reports_spent < FREE_REPORTS + elapsed_ns / NS_PER_REPORT) {
        reports_spent++;
        return VMJ_AT_ONCE;
    }
    return VMJ_HELD_BACK;
}

void vmj_places_locate(const vmj_coroutine *running) {
    vmj_heap_settle();
    vmj_trail_forget();
    static vms_location locations[MAX_PATH_FRAMES + 1];
    vmj_stack stack = vmj_scratch_stack(MAX_PATH_FRAMES);
    vmj_stack_walk(&stack, vmj.global, running);
    size_t depth = vmj_name_frames(&vmj.namer, stack.frames, stack.depth, locations);
    if (stack.truncated)
        locations[depth++] = (vms_location){.fn = VMS_FN_TRUNCATED};
    vms_locate(vmj.thread, locations, depth);
}

static void report_now(vms_jit_event *event, bool with_path) {
    vmj_heap_settle();
    vmj_trail_forget();
    if (vmj.features & VMS_RECORD_CALLS) {
        /* The recorder knows the path. */
    } else if (with_path) {
        vmj_places_locate(vmj_execution_of(vmj.global)->running);
    } else {
        vms_location alone[] = {{.fn = event->fn}, {.fn = VMS_FN_TRUNCATED}};
        vms_locate(vmj.thread, alone, 2);
        paths_missing += event->count ? event->count : 1;
    }
    event->size = sizeof *event;
    vms_jit(vmj.thread, event);
}

static void report_tally(tally *held) {
    if (!held->count)
        return;
    report_now(&(vms_jit_event){.kind = held->kind,
                                .tier = VMS_TIER_INTERP,
                                .fn = held->fn,
                                .line = held->line,
                                .reason = held->reason,
                                .cause_fn = held->cause_fn,
                                .cause_line = held->cause_line,
                                .count = held->count,
                                .time_ns = held->time_ns},
               false);
    held->count = 0;
}

static void hold_back(const vms_jit_event *event) {
    tally like = {event->fn,         event->cause_fn, event->line,
                  event->cause_line, event->reason,   .kind = event->kind};
    uint64_t key = (uint64_t)(like.fn << 12 ^ like.line) << 32 |
                   (like.reason << 20 ^ like.cause_fn << 10 ^ like.cause_line);
    tally *held = &tallies[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TALLY_BITS)];
    if (!held->count || held->kind != like.kind ||
        memcmp(held, &like, offsetof(tally, reason)) != 0 || held->reason != like.reason) {
        report_tally(held);
        *held = like;
    }
    held->count += event->count ? event->count : 1;
    held->time_ns += event->time_ns;
}

void vmj_places_report(vms_jit_event *event, vmj_ration ration) {
    if (ration != VMJ_HELD_BACK)
        report_now(event, ration == VMJ_WITH_PATH);
    else if (!vms_is_paused(vmj.recording))
        hold_back(event);
}

void vmj_places_settle(void) {
    for (tally *held = tallies; held < tallies + (1 << TALLY_BITS); held++)
        report_tally(held);
    if (paths_missing)
        vms_loss(vmj.recording, "call paths of JIT events, which are rationed (counts are exact)",
                 paths_missing);
    paths_missing = 0;
}
