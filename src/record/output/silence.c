#include "record/output/silence.h"

#include "record/names/registry.h"
#include "record/sampling/annex.h"
#include "record/sampling/cpu_split.h"

#define MOST_IDLE_CPU_NS (UINT64_C(20) * VMS__MILLISECOND)

typedef struct silence_limits {
    uint64_t from_age_ns, longest_ns;
} silence_limits;

/* A service that rotates is left on for months, and may be idle for most of them. */
static const silence_limits rotated = {UINT64_C(2) * VMS__SECOND, UINT64_C(9) * VMS__SECOND};
static const silence_limits unrotated = {UINT64_C(10) * VMS__SECOND, UINT64_C(3) * VMS__SECOND};

bool vms__has_unwritten_details(const vms__details *table) {
    vms__detail_walk walk = vms__details_walk(table);
    for (const vms__detail *detail; (detail = vms__details_next(&walk));)
        if (VMS__PEEK(detail->count) != detail->written_count)
            return true;
    return false;
}

static bool has_unwritten_calls(const vms_thread *thread) {
    uint32_t count = VMS__ACQUIRE(thread->tree.count);
    const vms__block *block = thread->tree.first_block;
    for (uint32_t id = 0; id < count; id++) {
        if (id - block->first_id == VMS__BLOCK_NODES)
            block = block->next;
        uint32_t at = id - block->first_id;
        if (VMS__PEEK(block->nodes[at].calls) != block->figures[at].written_calls)
            return true;
    }
    return false;
}

/* The next two need the thread's lock. */
static bool has_unwritten_paths(const vms_thread *thread) {
    const vms_thread *sampled = vms__uses_annexes(thread->recording) ? thread->annex : thread;
    return sampled && (sampled->written_nodes < VMS__ACQUIRE(sampled->tree.count) ||
                       sampled->written_places < sampled->places.count);
}

static bool has_changed_wait(const vms_thread *thread) {
    const vms__stretch *first = NULL;
    for (size_t i = 0; i < thread->stretches.count; i++) {
        const vms__stretch *wait = &thread->stretches.all[i];
        if (wait->state == VMS_STATE_RUNNING)
            continue;
        first = first ? first : wait;
        if (wait->spot.unnamed || wait->spot.node != first->spot.node ||
            wait->spot.place != first->spot.place)
            return true;
    }
    return false;
}

static bool thread_has_news(vms_thread *thread) {
    pthread_mutex_lock(&thread->lock);
    bool has_news = !thread->described || has_unwritten_paths(thread) || has_changed_wait(thread);
    pthread_mutex_unlock(&thread->lock);
    return has_news || has_unwritten_calls(thread) || vms__has_unwritten_details(&thread->events) ||
           vms__has_unwritten_details(&thread->samples);
}

static bool has_collections_or_stalls(vms_recording *recording) {
    pthread_mutex_lock(&recording->tasks.lock);
    vms__registry_lock();
    bool has_any = recording->collection_count || recording->tasks.news.stall_count;
    vms__registry_unlock();
    pthread_mutex_unlock(&recording->tasks.lock);
    return has_any;
}

static bool has_news(vms_recording *recording) {
    pthread_mutex_lock(&recording->roster);
    vms__cpu_split_settle(recording);
    uint64_t own_cpu_ns = recording->writer.process_cpu_ns + recording->cpu_split.profiler_ns;
    bool has_any = vms__since(own_cpu_ns, recording->cpu_split.process_reading) >= MOST_IDLE_CPU_NS;
    vms_thread *threads = recording->threads;
    pthread_mutex_unlock(&recording->roster);
    for (vms_thread *thread = threads; thread && !has_any; thread = thread->next)
        has_any = vms__thread_is_in_stream(thread) && thread_has_news(thread);
    return has_any || has_collections_or_stalls(recording);
}

bool vms__may_stay_silent(vms_recording *recording) {
    const vms_options *options = recording->options;
    const silence_limits *limits = options->rotate_ns ? &rotated : &unrotated;
    uint64_t now = vms_now_ns();
    /* Traces, types and frees are not looked at here, and a user's own interval is kept to. */
    if ((recording->features & (VMS_RECORD_TRACE | VMS_RECORD_TYPES | VMS_RECORD_LIVE)) ||
        options->flush_ns || now - recording->start_ns < limits->from_age_ns)
        return false;
    vms__writer *writer = &recording->writer;
    vms__masking_lock(&writer->lock);
    bool may = !writer->sink.encoder.size &&
               vms__since(writer->interval_start_ns, now) < limits->longest_ns &&
               !has_news(recording);
    vms__masking_unlock(&writer->lock);
    return may;
}
