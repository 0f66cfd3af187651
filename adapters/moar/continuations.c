/* `take` and `await` cut regions off the VM's call stack, and later put them on any thread's. The
 * calls that were open in them wait here, under the address of the first region. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "hooks.h"

typedef struct suspended {
    size_t count;
    open_call calls[];
} suspended;

static pthread_mutex_t waiting_lock = PTHREAD_MUTEX_INITIALIZER;
static vms_map waiting;

static suspended *take(const MVMCallStackRegion *region) {
    pthread_mutex_lock(&waiting_lock);
    uint64_t found = vms_map_remove(&waiting, (uintptr_t)region, 0);
    pthread_mutex_unlock(&waiting_lock);
    return (suspended *)(uintptr_t)found;
}

static void keep(const MVMCallStackRegion *region, const open_call *calls, size_t count) {
    suspended *saved = malloc(sizeof *saved + count * sizeof *calls);
    bool is_kept = false;
    if (saved) {
        saved->count = count;
        memcpy(saved->calls, calls, count * sizeof *calls);
        pthread_mutex_lock(&waiting_lock);
        is_kept = vms_map_put(&waiting, (uintptr_t)region, 0, (uintptr_t)saved);
        pthread_mutex_unlock(&waiting_lock);
    }
    if (!is_kept) {
        vms_loss(session.recording, "stacks of continuations that there was no memory for", 1);
        free(saved);
    }
}

static MVMCallStackRegion *on_slice(MVMThreadContext *tc, MVMObject *tag,
                                    MVMActiveHandler **handlers) {
    MVMCallStackRegion *region = MVM_callstack_continuation_slice(tc, tag, handlers);
    moar_thread *thread = this_thread;
    if (!region || !thread)
        return region;
    const MVMFrame *stays = MVM_callstack_first_frame_from_region(tc, region)->caller;
    size_t first = thread->call_count;
    for (const MVMFrame *each = tc->cur_frame; each && each != stays; each = each->caller)
        first = thread_first_call_in(thread, first, each->work);
    if (first < thread->call_count)
        keep(region, thread->calls + first, thread->call_count - first);
    calls_close_from(thread, first);
    return region;
}

static void on_append(MVMThreadContext *tc, MVMCallStackRegion *region, MVMCallStackRecord *top,
                      MVMObject *tag) {
    suspended *saved = take(region);
    for (size_t i = 0; this_thread && saved && i < saved->count; i++)
        calls_reopen(this_thread, saved->calls[i]);
    free(saved);
    MVM_callstack_continuation_append(tc, region, top, tag);
}

static void on_discard(MVMThreadContext *tc, MVMCallStackRegion *region, MVMCallStackRecord *top) {
    if (region)
        free(take(region));
    MVM_callstack_free_detached_regions(tc, region, top);
}

const hook continuation_hooks[] = {HOOK(MVM_callstack_continuation_slice, on_slice),
                                   HOOK(MVM_callstack_continuation_append, on_append),
                                   HOOK(MVM_callstack_free_detached_regions, on_discard),
                                   {0}};
