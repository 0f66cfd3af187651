#include "record/sampling/naming.h"

#include <stdlib.h>
#include <string.h>

#include "os/errno_guard.h"
#include "os/own_memory.h"
#include "record/native/addresses.h"
#include "record/native/adoption.h"
#include "record/native/callers.h"
#include "record/sampling/annex.h"
#include "record/sampling/stretches.h"

enum {
    MOST_NAMED_FRAMES = 1 << 20,
    MOST_UNNAMED_BYTES = 16 << 20,
    PATIENCE_NS = 500 * VMS__MILLISECOND
};

static bool is_phase(vms_fn fn) { return fn && vms_fn_get(fn).kind == VMS_KIND_PHASE; }

static vms__spot spot_of_call(vms_thread *thread, const vms__node *node, const vms_location *stack,
                              size_t depth) {
    vms__spot spot = {.node = node, .tier = depth ? stack->tier : VMS__KEY_TIER(node->key)};
    if (depth && stack->fn != VMS_FN_UNKNOWN && stack->fn != VMS_FN_TRUNCATED &&
        is_phase(stack->fn) && !is_phase(VMS__KEY_FN(node->key)))
        spot.phase = stack->fn;
    pthread_mutex_lock(&thread->lock);
    spot.place = vms__place_of_call(thread, node, stack, depth);
    pthread_mutex_unlock(&thread->lock);
    return spot;
}

static vms__spot spot_of_stack(vms_thread *thread, vms__node *node, const vms_location *stack,
                               size_t depth) {
    if (thread->recording->features & VMS_RECORD_CALLS)
        return vms__is_outside(node) ? (vms__spot){0} : spot_of_call(thread, node, stack, depth);
    pthread_mutex_lock(&thread->lock);
    vms__spot in_annex;
    if (vms__annex_follow(thread, node, stack, depth, &in_annex)) {
        pthread_mutex_unlock(&thread->lock);
        return in_annex;
    }
    vms__position end =
        vms__path_follow(thread, &thread->sampled_path, (vms__position){node, 0}, 0, stack, depth);
    pthread_mutex_unlock(&thread->lock);
    if (vms__is_outside(end.node))
        return (vms__spot){0};
    return (vms__spot){.node = end.node, .place = end.place, .tier = depth ? stack->tier : 0};
}

static vms__spot spot_without_stack(vms_thread *thread, vms__node *node) {
    bool has_calls = thread->recording->features & VMS_RECORD_CALLS;
    return spot_of_stack(thread, node, &(vms_location){.fn = VMS_FN_UNSAMPLED}, !has_calls);
}

/* NULL without native stacks, and without memory. */
static uintptr_t *blank_entries(vms_recording *recording, size_t count) {
    vms__sampler *sampler = &recording->sampler;
    return (recording->features & VMS_RECORD_NATIVE) &&
                   VMS__RESERVE(sampler->entries, sampler->entry_capacity, count)
               ? memset(sampler->entries, 0, count * sizeof *sampler->entries)
               : NULL;
}

/* NULL without native stacks, and without memory. */
static const vms__woven *weave_in_machine_frames(vms_thread *thread, const vms__batched_walk *walk,
                                                 const vms_naming *naming) {
    vms_recording *recording = thread->recording;
    vms__woven *woven = &recording->sampler.woven;
    vms__two_stacks stacks = {naming->stack,       naming->entries,
                              naming->stack_depth, vms__machine_frames_of(recording, walk),
                              walk->machine_depth, walk->is_unwound};
    return naming->entries && vms__weave(thread, &stacks, woven) ? woven : NULL;
}

/* With calls, the sample carries its innermost machine frame in the field for a phase. */
static void carry_inner_frames(vms_thread *thread, const vms__woven *woven, vms__spot *spot) {
    if (!spot->node || spot->phase || !woven->inner_depth)
        return;
    spot->phase = woven->stack->fn;
    spot->callers = vms__callers_intern(woven->stack + 1, woven->inner_depth - 1);
    if (!spot->callers && woven->inner_depth > 1)
        vms__thread_lose(thread, VMS__LOSS_CUT_STACKS, 1);
}

static void note_library(const vms_thread *thread, const vms__batched_walk *walk, vms__spot *spot) {
    const vms__module *module =
        walk->address ? vms__foreign_module_at(thread->recording, walk->address) : NULL;
    if (module)
        spot->library = vms__module_label(module);
}

static bool ask_for_names(vms_thread *thread, vms_naming *naming) {
    const vms_host *host = &thread->recording->host;
    vms__muted++;
    bool is_named = host->name_stack(host->context, thread, naming);
    vms__muted--;
    return is_named;
}

/* False without memory, and then `naming` is as it was. There is one more location than its
 * capacity, for the mark of a cut. */
static bool give_room(vms_recording *recording, vms_naming *naming, size_t depth) {
    vms__sampler *sampler = &recording->sampler;
    if (!VMS__RESERVE(sampler->locations, sampler->location_capacity, depth + 1))
        return false;
    naming->stack = sampler->locations;
    naming->entries = blank_entries(recording, depth);
    /* Entries must be cleared for each walk, so they get no more than was asked for. */
    naming->capacity = naming->entries ? depth : sampler->location_capacity - 1;
    return true;
}

static bool ask_with_enough_room(vms_thread *thread, vms_naming *naming) {
    bool is_named = ask_for_names(thread, naming);
    size_t needed = vms__min(naming->stack_depth, MOST_NAMED_FRAMES);
    if (needed <= naming->capacity || !give_room(thread->recording, naming, needed))
        return is_named;
    naming->stack_depth = 0;
    return ask_for_names(thread, naming);
}

static bool try_to_name(vms_thread *thread, vms__batched_walk *walk, bool is_last_chance,
                        vms__spot *spot) {
    vms_recording *recording = thread->recording;
    vms_naming naming = {.frames = walk->frames,
                         .depth = walk->depth,
                         .address = walk->address,
                         .is_last_chance = is_last_chance,
                         .state = walk->address ? VMS_STATE_RUNNING : walk->state};
    if (walk->kind != VMS__WALK_WHOLE || !recording->host.walk_stack ||
        !give_room(recording, &naming, (size_t)walk->depth + VMS_NAMING_SPARE)) {
        *spot = spot_without_stack(thread, walk->node);
        return true;
    }
    if (!recording->host.name_stack || vms__thread_is_adopted(thread))
        memcpy(naming.stack, walk->frames,
               (naming.stack_depth = walk->depth) * sizeof(vms_location));
    else if (!ask_with_enough_room(thread, &naming) && !is_last_chance)
        return false;
    walk->state = (uint8_t)naming.state;
    bool is_cut = walk->is_cut || naming.stack_depth > naming.capacity;
    naming.stack_depth = vms__min(naming.stack_depth, naming.capacity);
    const vms__woven *woven = weave_in_machine_frames(thread, walk, &naming);
    if (woven && vms__weaves(recording)) {
        naming.stack = woven->stack;
        naming.stack_depth = woven->depth;
    }
    size_t depth = naming.stack_depth;
    if (is_cut) {
        /* The mark of a cut takes a level of depth too, or the innermost frames would lose their
         * callers. */
        if (!(recording->features & VMS_RECORD_CALLS) && !vms__is_outside(walk->node))
            depth = vms__min(depth, vms__since(vms__figures_of(walk->node)->depth + 1,
                                               recording->options->max_depth));
        naming.stack[depth++] = (vms_location){.fn = VMS_FN_TRUNCATED};
        vms__thread_lose(thread, VMS__LOSS_CUT_STACKS, 1);
    }
    *spot = spot_of_stack(thread, walk->node, naming.stack, depth);
    if (woven && !vms__weaves(recording))
        carry_inner_frames(thread, woven, spot);
    note_library(thread, walk, spot);
    return true;
}

/* A long call that is deferred at each of its interrupts keeps one walk for them all. */
static vms__unnamed_walk *find_same_deferred(const vms_thread *thread,
                                             const vms__batched_walk *walk) {
    enum { MOST_COMPARED = 4 };
    size_t bytes = walk->depth * vms__frame_size(thread->recording);
    vms__unnamed_walk *kept = walk->kind == VMS__WALK_DEFERRED ? thread->sampler.unnamed : NULL;
    for (int i = 0; kept && i < MOST_COMPARED; i++, kept = kept->next)
        if (kept->walk && kept->walk->kind == VMS__WALK_DEFERRED &&
            kept->walk->node == walk->node && kept->walk->depth == walk->depth &&
            !walk->machine_depth && !memcmp(kept->walk->frames, walk->frames, bytes))
            return kept;
    return NULL;
}

static vms__unnamed_walk *keep_unnamed(vms_thread *thread, const vms__batched_walk *walk) {
    vms__thread_sampler *sampler = &thread->sampler;
    size_t size = vms__whole_walk_size(thread->recording, walk);
    vms__unnamed_walk *kept = find_same_deferred(thread, walk);
    if (kept || sampler->unnamed_bytes > MOST_UNNAMED_BYTES || !(kept = malloc(sizeof *kept)))
        return kept;
    *kept = (vms__unnamed_walk){.next = sampler->unnamed, .walk = malloc(size)};
    if (!kept->walk) {
        free(kept);
        return NULL;
    }
    memcpy(kept->walk, walk, size);
    sampler->unnamed_bytes += size;
    VMS__POKE(thread->recording->sampler.has_work, 1);
    return sampler->unnamed = kept;
}

vms__spot vms__name_walk(vms_thread *thread, vms__batched_walk *walk) {
    vms__spot spot = {0};
    if (walk->kind != VMS__WALK_DEFERRED && try_to_name(thread, walk, false, &spot))
        return spot;
    if (!(spot.unnamed = keep_unnamed(thread, walk)))
        try_to_name(thread, walk, true, &spot);
    return spot;
}

vms__spot vms__name_walk_now(vms_thread *thread, vms__batched_walk *walk) {
    vms__spot spot = {0};
    try_to_name(thread, walk, true, &spot);
    return spot;
}

static void name_kept(vms_thread *thread, vms__unnamed_walk *kept, bool is_last_chance) {
    if (!try_to_name(thread, kept->walk, is_last_chance, &kept->spot))
        return;
    thread->sampler.unnamed_bytes -= vms__whole_walk_size(thread->recording, kept->walk);
    free(kept->walk);
    kept->walk = NULL;
}

static void complete_deferred(vms_thread *thread, const vms__batched_walk *submitted) {
    const vms_recording *recording = thread->recording;
    size_t frame_size = vms__frame_size(recording);
    for (vms__unnamed_walk *kept = thread->sampler.unnamed; kept; kept = kept->next) {
        if (!kept->walk || kept->walk->kind != VMS__WALK_DEFERRED)
            continue;
        size_t own = kept->walk->depth, size = vms__walk_size(recording, own + submitted->depth);
        vms__batched_walk *whole = realloc(kept->walk, size + vms__machine_frames_size(kept->walk));
        if (whole) {
            memmove((char *)whole + size, vms__machine_frames_of(recording, whole),
                    vms__machine_frames_size(whole));
            memcpy(whole->frames + own * frame_size, submitted->frames,
                   submitted->depth * frame_size);
            whole->depth += submitted->depth;
            whole->kind = VMS__WALK_WHOLE;
            whole->is_cut = submitted->is_cut;
            kept->walk = whole;
            thread->sampler.unnamed_bytes += size - vms__walk_size(recording, own);
        }
        name_kept(thread, kept, !whole);
    }
}

static void fill_in(vms__spot *spot) {
    if (spot->unnamed && !spot->unnamed->walk)
        *spot = spot->unnamed->spot;
}

static void hand_out_names(vms_thread *thread) {
    vms__thread_sampler *sampler = &thread->sampler;
    vms__stretches *list = &thread->stretches;
    pthread_mutex_lock(&thread->lock);
    for (size_t i = list->named; i < list->count; i++) {
        fill_in(&list->all[i].spot);
        list->named += list->named == i && !list->all[i].spot.unnamed;
    }
    pthread_mutex_unlock(&thread->lock);
    fill_in(&sampler->last_running);
    fill_in(&sampler->last_deep);
    fill_in(&sampler->last_wait);
    for (vms__unnamed_walk **link = &sampler->unnamed, *kept; (kept = *link);) {
        if (kept->walk) {
            link = &kept->next;
            continue;
        }
        *link = kept->next;
        free(kept);
    }
}

void vms__name_running(vms_thread *thread, vms__batched_walk *walk) {
    vms__thread_sampler *sampler = &thread->sampler;
    bool is_new = walk->kind != VMS__WALK_STILL_DEEP;
    sampler->last_running = is_new ? vms__name_walk(thread, walk) : sampler->last_deep;
    sampler->has_run = true;
    if (walk->depth > VMS__DEEP_STACK)
        sampler->last_deep = sampler->last_running;
    pthread_mutex_lock(&thread->lock);
    vms__stretch_add(thread, (vms__stretch){.spot = sampler->last_running,
                                            .end_ns = walk->time_ns,
                                            .cpu_ns = walk->cpu_ns,
                                            .off_cpu_ns = walk->queued_ns,
                                            .samples = is_new,
                                            .instances = walk->instances});
    pthread_mutex_unlock(&thread->lock);
}

/* True if any walk was completed. */
static bool name_batch(vms_thread *thread, bool insist) {
    vms__batch *batch = vms__batch_collect(thread, insist);
    bool completed = false;
    if (!batch)
        return false;
    for (size_t at = 0; at < batch->used;) {
        vms__batched_walk *walk = vms__batch_at(batch, at);
        at += vms__whole_walk_size(thread->recording, walk);
        completed |= walk->kind == VMS__WALK_SUBMITTED;
        if (walk->kind == VMS__WALK_SUBMITTED)
            complete_deferred(thread, walk);
        else
            vms__name_running(thread, walk);
    }
    vms__batch_recycle(thread, batch);
    return completed;
}

static void ask_again(vms_thread *thread, vms__naming_effort effort) {
    uint64_t overdue_ns = effort == VMS__NAME_OVERDUE ? vms__since(PATIENCE_NS, vms_now_ns()) : 0;
    bool is_final = effort == VMS__NAME_FINALLY;
    for (vms__unnamed_walk *kept = thread->sampler.unnamed; kept; kept = kept->next)
        if (kept->walk && (is_final || kept->walk->kind != VMS__WALK_DEFERRED))
            name_kept(thread, kept, is_final || kept->walk->time_ns < overdue_ns);
}

void vms__name_samples(vms_thread *thread, vms__naming_effort effort) {
    bool completed = name_batch(thread, effort != VMS__NAME_NEW);
    if (!thread->sampler.unnamed || (effort == VMS__NAME_NEW && !completed))
        return;
    if (effort != VMS__NAME_NEW)
        ask_again(thread, effort);
    hand_out_names(thread);
    if (thread->sampler.unnamed)
        VMS__POKE(thread->recording->sampler.has_work, 1);
}

void vms_samples_name(vms_recording *recording) {
    if (!recording || !VMS__PEEK(recording->sampler.has_work))
        return;
    VMS__KEEP_ERRNO;
    pthread_mutex_lock(&recording->roster);
    __atomic_exchange_n(&recording->sampler.has_work, 0, __ATOMIC_ACQUIRE);
    for (vms_thread *thread = recording->threads; thread; thread = thread->next)
        if (vms__thread_is_sampled(thread))
            vms__name_samples(thread, VMS__NAME_ALL);
    pthread_mutex_unlock(&recording->roster);
}

void vms__naming_free(vms_thread *thread) {
    for (vms__unnamed_walk *kept = thread->sampler.unnamed, *next; kept; kept = next) {
        next = kept->next;
        free(kept->walk);
        free(kept);
    }
    vms__batch_discard(thread);
}
