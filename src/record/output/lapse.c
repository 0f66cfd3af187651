#include "record/output/lapse.h"

#include <vmscope/leases.h>

#include "os/own_memory.h"
#include "record/names/names.h"
#include "record/output/silence.h"
#include "record/tasks/task.h"

bool vms__knows_names_in_use(const vms_recording *recording) {
    return !(recording->features & (VMS_RECORD_CALLS | VMS_RECORD_TYPES | VMS_RECORD_NATIVE));
}

/* A filter remembers its verdicts by id. */
bool vms__may_lapse_names(const vms_recording *recording) {
    return recording->options->rotate_ns && !recording->filter.options &&
           vms__knows_names_in_use(recording);
}

#define SWAP(a, b)                                                                                 \
    do {                                                                                           \
        __typeof__(a) held = (a);                                                                  \
        (a) = (b);                                                                                 \
        (b) = held;                                                                                \
    } while (0)

/* The reporter has a node for every function that was ever compiled. No probe uses its tree without
 * the lock, so the tree can be replaced, unless an event has come since the last update. */
static void empty_reporter(vms_thread *reporter) {
    vms_recording *recording = reporter->recording;
    vms_thread *spare = vms__thread_new(recording, NULL, NULL);
    if (!spare)
        return;
    pthread_mutex_lock(&reporter->lock);
    if (!vms__has_unwritten_details(&reporter->events)) {
        VMS__ADD(recording->node_count, VMS__BUILTIN_NODES - (uint64_t)reporter->tree.count);
        VMS__ADD(recording->place_count, -(uint64_t)reporter->places.count);
        SWAP(reporter->tree, spare->tree);
        SWAP(reporter->places, spare->places);
        SWAP(reporter->events, spare->events);
        SWAP(reporter->sampled_path, spare->sampled_path);
        reporter->frames->node = reporter->tree.root;
        VMS__PUBLISH(reporter->head.current, reporter->tree.root);
        VMS__PUBLISH(reporter->sample_base, reporter->tree.root);
    }
    pthread_mutex_unlock(&reporter->lock);
    vms__thread_free(spare);
}

static void renew_names_of_details(const vms__details *table) {
    vms__detail_walk walk = vms__details_walk(table);
    for (const vms__detail *detail; (detail = vms__details_next(&walk));) {
        vms_fn_renew(VMS__KEY_FN(detail->fn_and_kind));
        vms_fn_renew(detail->cause_fn);
    }
}

/* An annex, and a thread that has ended, renew their names by being written in each stream. */
static void renew_names_of_thread(const vms_thread *thread) {
    uint32_t count = VMS__ACQUIRE(thread->tree.count);
    const vms__block *block = thread->tree.first_block;
    for (uint32_t id = 0; id < count; id++) {
        if (id - block->first_id == VMS__BLOCK_NODES)
            block = block->next;
        vms_fn_renew(VMS__KEY_FN(block->nodes[id - block->first_id].key));
    }
    renew_names_of_details(&thread->events);
    renew_names_of_details(&thread->samples);
}

static void disown_totals(void *context, vms_fn fn) {
    vms__writer *writer = context;
    if (fn >= writer->total_capacity)
        return;
    vms__totals *from = &writer->totals[fn], *to = &writer->totals[VMS_FN_UNKNOWN];
    to->samples += from->samples;
    to->self_ns += from->self_ns;
    to->allocations += from->allocations;
    to->allocated_bytes += from->allocated_bytes;
    *from = (vms__totals){0};
}

void vms__lapse_names(vms_recording *recording) {
    if (!vms__may_lapse_names(recording))
        return;
    if (recording->reporter && vms__thread_is_in_stream(recording->reporter))
        empty_reporter(recording->reporter);
    for (vms_thread *thread = recording->threads; thread; thread = thread->next)
        if (vms__thread_is_in_stream(thread) && !(recording->features & VMS_RECORD_TRACE))
            vms__thread_mark_if_overgrown(thread);
    vms__muted++;
    bool has_leases = vms__leases_ask_for_renewal();
    vms__muted--;
    if (!has_leases)
        return;
    for (const vms_thread *thread = recording->threads; thread; thread = thread->next)
        if (vms__thread_is_in_stream(thread))
            renew_names_of_thread(thread);
    vms__tasks_renew_entries(recording);
    vms__leases_end_term(disown_totals, &recording->writer);
}
