#include "blocked.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FRAMES = 512, BUSY_MARGIN = 32 };

static atomic_int watched_thread;

/* The last stack that was read. It holds until the thread runs again. */
static struct {
    vms_location locations[MAX_FRAMES + 2];
    size_t depth;
    bool waiting;
    bool current;
} last;

void vmj_blocked_watch_this_thread(void) { watched_thread = gettid(); }

/* Tells a thread that waits for something from one that only waits for a processor. */
static bool is_asleep(void) {
    char text[128];
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", watched_thread);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    const char *name_end = strrchr(text, ')');
    return name_end && strncmp(name_end, ") R", 3) != 0;
}

static bool read_waiting_stack(vmj_global *global, vmj_namer *namer) {
    static vmj_frame frames[MAX_FRAMES];
    int32_t activity = __atomic_load_n(&global->activity, __ATOMIC_RELAXED);
    bool compiled = activity >= 0;
    if ((!compiled && activity != VMJ_IN_C) || !is_asleep())
        return false;
    vmj_stack stack = {frames, MAX_FRAMES, .access = VMJ_FROM_OUTSIDE};
    vmj_stack_walk(&stack, global, 0);
    if (stack.broken || activity != __atomic_load_n(&global->activity, __ATOMIC_RELAXED))
        return false;
    if (compiled)
        last.locations[0] = (vms_location){vms_fn_intern(VMS_KIND_NATIVE, "(FFI call)", NULL, 0),
                                           VMS_TIER_NATIVE, 0};
    last.depth = compiled + vmj_name_stack(namer, &stack, compiled ? VMS_TIER_JIT : VMS_TIER_INTERP,
                                           last.locations + compiled);
    return true;
}

uint64_t vmj_blocked_charge(vms_thread *thread, vmj_namer *namer, vms_duration elapsed) {
    last.current &= elapsed.cpu_ns == 0;
    if (elapsed.cpu_ns > elapsed.wall_ns - elapsed.wall_ns / BUSY_MARGIN)
        return 0;
    if (!last.current)
        last.waiting = read_waiting_stack(vms_thread_data(thread), namer);
    last.current = true;
    if (!last.waiting)
        return 0;
    /* The whole tick, because ticks that end outside a short wait give it nothing. */
    vms_sample(thread, last.locations, last.depth, &(vms_duration){.wall_ns = elapsed.wall_ns});
    return elapsed.wall_ns;
}
