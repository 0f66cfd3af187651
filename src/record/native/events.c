/* For each event the machine stack is unwound, which is quick on the calling thread. Weaving it
 * into the VM's stack is slow, so the result is kept for the next event that has the same two
 * stacks. */
#include "record/native/events.h"

#include <stdlib.h>
#include <string.h>

#include "os/errno_guard.h"
#include "record/tree/frames.h"

enum { MOST_KNOWN_STACKS = 1 << 18 };

struct vms__native_events {
    vms_map known; /* From both stacks to an index in `ends`, plus one. */
    vms__position *ends;
    size_t end_capacity;

    vms_location *script;
    size_t script_capacity;
    uintptr_t *entries;
    size_t entry_capacity;
    vms__woven woven;
    vms__path path;
    vms__unwinding unwinding;
};

void vms__native_events_free(vms__native_events *events) {
    if (!events)
        return;
    vms_map_clear(&events->known);
    free(events->ends);
    free(events->script);
    free(events->entries);
    vms__woven_free(&events->woven);
    free(events->path.steps);
    free(events);
}

/* False without memory. */
static bool list_script_frames(vms_thread *thread, vms__two_stacks *stacks) {
    vms__native_events *events = thread->native_events;
    const vms__path *located = &thread->located_path;
    bool has_calls = thread->recording->features & VMS_RECORD_CALLS;
    size_t count = has_calls ? (size_t)(thread->head.top - thread->frames) : located->depth;
    if (!VMS__RESERVE(events->script, events->script_capacity, count + 1) ||
        !VMS__RESERVE(events->entries, events->entry_capacity, count + 1))
        return false;
    for (size_t i = count; i--;) {
        if (!has_calls)
            events->script[stacks->script_depth++] = located->steps[i].location;
        else if (thread->frames[i + 1].token < VMS__TOKEN_PHASE)
            events->script[stacks->script_depth++] =
                (vms_location){.fn = VMS__KEY_FN(thread->frames[i + 1].node->key)};
    }
    stacks->script = events->script;
    stacks->entries = memset(events->entries, 0, count * sizeof *events->entries);
    return true;
}

/* With calls, machine frames between two calls would split the counts of those calls. So only the
 * frames inside the running call are added. */
static vms__position follow_woven(vms_thread *thread, vms__position located) {
    vms__native_events *events = thread->native_events;
    bool has_calls = thread->recording->features & VMS_RECORD_CALLS;
    pthread_mutex_lock(&thread->lock);
    vms__position end = vms__path_follow(
        thread, &events->path, has_calls ? located : thread->located_path.base, 0,
        events->woven.stack, has_calls ? events->woven.inner_depth : events->woven.depth);
    pthread_mutex_unlock(&thread->lock);
    return end;
}

static void remember_end(vms__native_events *events, uintptr_t key, uintptr_t subkey,
                         vms__position end) {
    if (events->known.count == MOST_KNOWN_STACKS)
        vms_map_clear(&events->known);
    size_t index = events->known.count;
    if (VMS__RESERVE(events->ends, events->end_capacity, index + 1) &&
        vms_map_put(&events->known, key, subkey, index + 1))
        events->ends[index] = end;
}

/* Gives `located` where there is nothing to add. */
static vms__position add_native_frames(vms_thread *thread, vms__position located,
                                       vms_entry_finder *find_entries, void *context) {
    vms__native_events *events = thread->native_events;
    vms__unwinding *unwinding = &events->unwinding;
    vms__modules_catch_up();
    vms__unwind(unwinding, vms__machine_state_here(), vms__own_stack(),
                vms__interpreter_module(thread->recording));
    vms__two_stacks stacks = {.machine = unwinding->frames,
                              .machine_depth = unwinding->depth,
                              .is_whole = unwinding->is_whole};
    uintptr_t key = vms__hash_shown_frames(thread->recording, &stacks);
    if (!key)
        return located;
    uintptr_t subkey = (uintptr_t)vms__node_id(located.node) << 32 | located.place;
    size_t known = vms_map_get(&events->known, key, subkey);
    if (known)
        return events->ends[known - 1];
    bool is_listed = list_script_frames(thread, &stacks);
    if (is_listed && find_entries)
        find_entries(context, events->script, events->entries, stacks.script_depth);
    if (!is_listed || !vms__weave(thread, &stacks, &events->woven)) {
        vms__thread_lose(thread, VMS__LOSS_FRAMES, unwinding->depth);
        return located;
    }
    vms__position end = follow_woven(thread, located);
    remember_end(events, key, subkey, end);
    return end;
}

__attribute__((noinline)) static void locate_native(vms_thread *thread,
                                                    vms_entry_finder *find_entries, void *context) {
    VMS__KEEP_ERRNO;
    if (vms__thread_mode(thread) & (VMS__MODE_STOPPED | VMS__MODE_PAUSED))
        return;
    bool has_calls = thread->recording->features & VMS_RECORD_CALLS;
    vms__position located = {has_calls ? thread->head.top->node : thread->located,
                             thread->located_place};
    if (!located.node || vms__is_outside(located.node) || thread->is_located_natively)
        return;
    if (!thread->native_events &&
        !(thread->native_events = calloc(1, sizeof(vms__native_events)))) {
        vms__thread_lose(thread, VMS__LOSS_FRAMES, 1);
        return;
    }
    vms__position end = add_native_frames(thread, located, find_entries, context);
    thread->located = end.node;
    thread->located_place = end.place;
    thread->is_located_natively = true;
}

void vms_locate_native(vms_thread *thread, vms_entry_finder *find_entries, void *context) {
    if (thread && VMS_UNLIKELY(thread->recording->features & VMS_RECORD_NATIVE) && thread->id)
        locate_native(thread, find_entries, context);
}
