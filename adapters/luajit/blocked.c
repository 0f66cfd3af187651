#include "blocked.h"

#include "../common/os_thread.h"
#include "adapter.h"

#include <stdatomic.h>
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

static bool read_waiting_stack(vmj_global *global, vmj_namer *namer) {
    static vmj_frame frames[MAX_FRAMES];
    int32_t activity = __atomic_load_n(&global->activity, __ATOMIC_RELAXED);
    bool compiled = activity >= 0;
    if ((!compiled && activity != VMJ_IN_C) ||
        os_thread_state_of(watched_thread) != OS_THREAD_ASLEEP)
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

/* A tick that was held up, by the disk or the scheduler, has missed the end of the last wait. */
static uint64_t overdue_ns(vms_duration elapsed) {
    uint64_t interval = 1000000000 / vms_setting_of(vmj.recording, VMS_SETTING_RATE);
    uint64_t explained = elapsed.cpu_ns + 2 * interval;
    return elapsed.wall_ns > explained ? elapsed.wall_ns - explained : 0;
}

uint64_t vmj_blocked_charge(vms_thread *thread, vmj_namer *namer, vms_duration elapsed) {
    bool was_waiting = last.waiting;
    bool busy = elapsed.cpu_ns > elapsed.wall_ns - elapsed.wall_ns / BUSY_MARGIN;
    if (busy)
        last.waiting = false;
    else if (elapsed.cpu_ns || !last.current)
        last.waiting = read_waiting_stack(vms_thread_data(thread), namer);
    last.current = !busy;
    /* The whole tick, because ticks that end outside a short wait give it nothing. */
    uint64_t waited = last.waiting ? elapsed.wall_ns : was_waiting ? overdue_ns(elapsed) : 0;
    if (waited)
        vms_sample(thread, last.locations, last.depth, &(vms_duration){.wall_ns = waited});
    return waited;
}
