#include "places.h"

#include "adapter.h"
#include "heap.h"
#include "trail.h"

enum { MAX_PATH_FRAMES = 256, FREE_PATHS = 1000, NS_PER_PATH = 5000000 };

static uint64_t paths_spent, paths_missing;

void vmj_places_start(void) { paths_spent = paths_missing = 0; }

bool vmj_places_allow(void) {
    bool allowed = paths_spent < FREE_PATHS + vmj.elapsed_ns / NS_PER_PATH;
    paths_spent += allowed;
    return allowed;
}

static void locate_path(void) {
    static vms_location locations[MAX_PATH_FRAMES + 1];
    vmj_stack stack = vmj_scratch_stack(MAX_PATH_FRAMES);
    vmj_stack_walk(&stack, vmj.global);
    size_t depth = vmj_name_frames(&vmj.namer, stack.frames, stack.depth, locations);
    if (stack.truncated)
        locations[depth++] = (vms_location){.fn = VMS_FN_TRUNCATED};
    vms_locate(vmj.thread, locations, depth);
}

void vmj_places_report(vms_jit_event *event, bool with_path) {
    vmj_heap_settle();
    vmj_trail_forget();
    if (vmj.features & VMS_RECORD_CALLS) {
        /* The recorder knows the path. */
    } else if (with_path) {
        locate_path();
    } else {
        vms_location alone[] = {{.fn = event->fn}, {.fn = VMS_FN_TRUNCATED}};
        vms_locate(vmj.thread, alone, 2);
        paths_missing += event->count ? event->count : 1;
    }
    event->size = sizeof *event;
    vms_jit(vmj.thread, event);
}

void vmj_places_settle(void) {
    if (paths_missing)
        vms_loss(vmj.recording, "call paths of JIT events, which are rationed (counts are exact)",
                 paths_missing);
    paths_missing = 0;
}
