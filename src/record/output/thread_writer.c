#include "record/output/thread_writer.h"

#include "format/packed_rows.h"
#include "format/varint.h"
#include "record/names/names.h"
#include "record/output/samples_writer.h"
#include "record/sampling/annex.h"
#include "record/sampling/stretches.h"

static vms__totals *totals_of(vms_thread *thread, size_t fn) {
    vms__writer *writer = &thread->recording->writer;
    if (VMS__RESERVE(writer->totals, writer->total_capacity, fn + 1))
        return &writer->totals[fn];
    writer->totals_incomplete = true;
    return &writer->discarded_totals;
}

static void use_name(const vms_thread *thread, vms_fn fn) {
    if (fn && thread->recording->writer.first_stream)
        vms__names_use(fn);
}

static bool has_exact_times(const vms_thread *thread) {
    return thread->recording->exact_clock && (thread->recording->features & VMS_RECORD_CALLS);
}

static void add_stretches_to_totals(vms_thread *thread, const vms__stretches *list) {
    for (size_t i = 0; i < list->count; i++) {
        const vms__stretch *stretch = &list->all[i];
        const vms__spot *spot = &stretch->spot;
        if (!spot->node)
            continue;
        vms__totals *totals =
            totals_of(thread, spot->phase ? spot->phase : VMS__KEY_FN(spot->node->key));
        thread->has_own_figures |= !spot->is_in_annex;
        totals->samples += stretch->samples;
        totals->self_ns += has_exact_times(thread) ? 0 : vms__stretch_wall_ns(stretch);
    }
}

static void write_description(vms_thread *thread, vms__encoder *encoder, bool again) {
    uint64_t origin = thread->recording->writer.origin_ns;
    pthread_mutex_lock(&thread->lock);
    if (!thread->described || again) {
        vms__chunk_begin(encoder, VMS__CHUNK_THREADS);
        vms__row_begin(encoder);
        VMS__NUMBERS(encoder, thread->id, thread->parent,
                     thread->os_thread > 0 ? (uint64_t)thread->os_thread : 0,
                     vms__since(origin, thread->start_ns),
                     thread->end_ns ? vms__since(origin, thread->end_ns) + 1 : 0);
        vms__row_text(encoder, thread->name);
        VMS__NUMBERS(encoder, thread->is_service ? VMS__THREAD_SERVICE : 0);
        vms__row_end(encoder);
        vms__chunk_end(encoder, true);
        thread->described = !encoder->failed;
    }
    pthread_mutex_unlock(&thread->lock);
}

static void write_new_nodes(vms_thread *thread, vms__encoder *encoder, uint32_t count) {
    const vms__block *block = thread->tree.first_block;
    while (thread->written_nodes < count) {
        uint32_t id = thread->written_nodes;
        uint64_t previous_ns = 0;
        vms__chunk_begin(encoder, VMS__CHUNK_NODES);
        VMS__ROW(encoder, thread->id, vms__id_in_file(thread, id));
        vms__chunk_mark_head(encoder);
        for (; id < count && !vms__chunk_is_large(encoder); id++) {
            while (id - block->first_id >= VMS__BLOCK_NODES)
                block = block->next;
            uint32_t key = block->nodes[id - block->first_id].key;
            const vms__figures *figures = &block->figures[id - block->first_id];
            uint64_t first_ns = vms__since(thread->recording->writer.origin_ns, figures->first_ns);
            use_name(thread, VMS__KEY_FN(key));
            VMS__ROW(encoder,
                     vms__id_in_file(thread, id) -
                         vms__id_in_file(thread, vms__node_id(figures->parent)),
                     VMS__KEY_FN(key), VMS__KEY_TIER(key), vms__zigzag(first_ns - previous_ns));
            previous_ns = first_ns;
        }
        vms__paths_chunk_end(thread, encoder);
        if (encoder->failed)
            return;
        thread->written_nodes = id;
    }
}

static void begin_metrics(vms_thread *thread, vms__encoder *encoder) {
    vms__chunk_begin(encoder, VMS__CHUNK_METRICS);
    VMS__ROW(encoder, thread->id, thread->written_unsampled.wall_ns,
             thread->written_unsampled.cpu_ns);
    vms__chunk_mark_head(encoder);
}

/* Needs the thread's lock. False if the node has nothing new. */
static bool write_node_metrics(vms_thread *thread, vms__encoder *encoder, const vms__node *node,
                               uint32_t step) {
    vms__figures *figures = vms__figures_of(node);
    uint64_t calls = VMS__PEEK(node->calls) - figures->written_calls;
    uint64_t exact_ns = VMS__PEEK(figures->exact_ns);
    uint64_t wall_ns = exact_ns - figures->wall_mark, cpu_ns = exact_ns - figures->cpu_mark;
    uint32_t reentries = VMS__PEEK(figures->reentries) - figures->written_reentries;
    if (!(calls | wall_ns | cpu_ns | reentries))
        return false;
    VMS__ROW(encoder, step, calls, wall_ns, cpu_ns, reentries);
    thread->has_own_figures = true;
    figures->written_calls += calls;
    figures->wall_mark = figures->cpu_mark = exact_ns;
    figures->written_reentries += reentries;
    vms__totals *totals = totals_of(thread, VMS__KEY_FN(node->key));
    totals->calls += calls;
    totals->self_ns += wall_ns;
    return true;
}

/* With the exact clock, or a filter that may not want it, this time is not the profile's. */
static vms_duration time_without_a_spot(const vms_thread *thread, vms_duration unnamed) {
    if (has_exact_times(thread) || vms__is_outside(thread->sample_base))
        return (vms_duration){0, 0};
    /* Samples that have no name yet go into the next stream. */
    if (thread->recording->writer.is_closing) {
        vms_duration left = thread->closing_unsampled;
        return (vms_duration){vms__max(left.wall_ns, left.cpu_ns), left.cpu_ns};
    }
    uint64_t cpu_ns = thread->unsampled.cpu_ns + unnamed.cpu_ns;
    return (vms_duration){vms__max(thread->unsampled.wall_ns + unnamed.wall_ns, cpu_ns), cpu_ns};
}

static void write_metrics(vms_thread *thread, vms__encoder *encoder, uint32_t count,
                          vms_duration unsampled) {
    pthread_mutex_lock(&thread->lock);
    bool head_changed = unsampled.wall_ns != thread->written_unsampled.wall_ns ||
                        unsampled.cpu_ns != thread->written_unsampled.cpu_ns;
    thread->written_unsampled = unsampled;
    begin_metrics(thread, encoder);
    uint32_t previous = 0;
    const vms__block *block = thread->tree.first_block;
    for (uint32_t id = 0; id < count; id++) {
        if (id - block->first_id == VMS__BLOCK_NODES) {
            block = block->next;
            /* The lock is released after each block of nodes, so that a sampler never waits longer
             * than one takes. */
            pthread_mutex_unlock(&thread->lock);
            if (vms__chunk_is_large(encoder)) {
                vms__chunk_end(encoder, true);
                begin_metrics(thread, encoder);
                previous = 0;
            }
            pthread_mutex_lock(&thread->lock);
        }
        if (write_node_metrics(thread, encoder, &block->nodes[id - block->first_id],
                               vms__own_id(thread, id) - previous))
            previous = vms__own_id(thread, id);
    }
    pthread_mutex_unlock(&thread->lock);
    vms__chunk_end(encoder, head_changed);
}

static uint32_t node_of_detail(const vms_thread *thread, const vms__detail *detail) {
    return vms__own_id(thread, vms__node_id(detail->node));
}

static bool write_detail(vms_thread *thread, vms__encoder *encoder, vms__detail *detail,
                         uint32_t previous_node) {
    uint32_t kind = VMS__KEY_TIER(detail->fn_and_kind);
    uint32_t variant = VMS__KEY_TIER(detail->label_and_variant);
    uint64_t count = VMS__PEEK(detail->count);
    if (kind == VMS__DETAIL_ALLOC) {
        count = vms__whole_objects(count);
        variant &= VMS__VARIANT_REPLACED;
    }
    count -= detail->written_count;
    uint64_t amount = VMS__PEEK(detail->amount) - detail->written_amount;
    if (!count && !amount)
        return false;
    thread->has_own_figures = true;
    detail->written_count += count;
    detail->written_amount += amount;
    use_name(thread, VMS__KEY_FN(detail->fn_and_kind));
    use_name(thread, detail->cause_fn);
    bool has_place = vms__detail_has_place(kind);
    VMS__ROW(encoder, kind, vms__zigzag((uint64_t)node_of_detail(thread, detail) - previous_node),
             count, amount, detail->line, VMS__KEY_FN(detail->label_and_variant), variant,
             VMS__KEY_FN(detail->fn_and_kind), detail->cause_fn, has_place ? 0 : detail->cause_line,
             0, has_place ? vms__own_id(thread, detail->place) : 0);
    vms__totals *totals = totals_of(thread, VMS__KEY_FN(detail->node->key));
    if (kind == VMS__DETAIL_SAMPLE) {
        totals->samples += count;
    } else if (kind == VMS__DETAIL_ALLOC && !variant) {
        totals->allocations += count;
        totals->allocated_bytes += amount;
    }
    return true;
}

static void write_details(vms_thread *thread, vms__encoder *encoder, vms__detail_walk walk) {
    while (walk.left) {
        vms__chunk_begin(encoder, VMS__CHUNK_DETAILS);
        VMS__ROW(encoder, thread->id);
        vms__chunk_mark_head(encoder);
        uint32_t previous = 0;
        for (vms__detail *detail;
             !vms__chunk_is_large(encoder) && (detail = vms__details_next(&walk));)
            if (write_detail(thread, encoder, detail, previous))
                previous = node_of_detail(thread, detail);
        /* Calls and allocations make so many that packing would take too long. */
        if (thread->recording->features & (VMS_RECORD_CALLS | VMS_RECORD_ALLOC))
            vms__chunk_end(encoder, false);
        else
            vms__chunk_end_packed(encoder, VMS__NO_TEXTS);
    }
}

static void write_own_paths(vms_thread *thread, vms__encoder *encoder, uint32_t node_count,
                            size_t place_count) {
    write_new_nodes(thread, encoder, node_count);
    vms__places_write(thread, encoder, place_count);
}

void vms__thread_write_paths(vms_thread *thread, vms__encoder *encoder) {
    thread->written_nodes = 1;
    thread->written_places = 0;
    write_own_paths(thread, encoder, thread->tree.count, thread->places.count);
}

/* Its stretches have been taken, so this has all that they refer to. */
static void write_annex(vms_thread *annex, vms__encoder *encoder, bool again) {
    pthread_mutex_lock(&annex->lock);
    size_t place_count = annex->places.count;
    uint32_t node_count = annex->tree.count;
    pthread_mutex_unlock(&annex->lock);
    if (again) {
        annex->written_nodes = 1;
        annex->written_places = 0;
    }
    write_own_paths(annex, encoder, node_count, place_count);
}

void vms__thread_write(vms_thread *thread, vms__encoder *encoder) {
    /* Nodes are counted last, so that nothing refers to one that is not written. */
    vms__detail_walk events = vms__details_walk(&thread->events);
    vms__detail_walk samples = vms__details_walk(&thread->samples);
    vms__stretches *stretches = &thread->recording->writer.stretches;
    pthread_mutex_lock(&thread->lock);
    vms_duration unsampled =
        time_without_a_spot(thread, vms__stretches_take_finished(thread, stretches));
    size_t place_count = thread->places.count;
    vms_thread *annex = thread->annex;
    pthread_mutex_unlock(&thread->lock);
    uint32_t node_count = VMS__ACQUIRE(thread->tree.count);
    uint32_t drops = thread->recording->writer.sink.drops;
    bool was_dropped = thread->drops_made_good != drops;
    thread->drops_made_good = drops;
    if (was_dropped) {
        thread->written_nodes = 1;
        thread->written_places = 0;
        thread->written_unsampled = (vms_duration){0, 0};
        thread->has_own_figures = false;
    }
    write_description(thread, encoder, was_dropped);
    bool is_sparing = vms__uses_annexes(thread->recording);
    if (annex)
        write_annex(annex, encoder, was_dropped);
    if (!is_sparing)
        write_own_paths(thread, encoder, node_count, place_count);
    write_metrics(thread, encoder, node_count, unsampled);
    vms__stretches_write(thread, encoder, stretches);
    add_stretches_to_totals(thread, stretches);
    write_details(thread, encoder, events);
    write_details(thread, encoder, samples);
    /* Those from its start-up would otherwise be most of each file of an idle process. */
    if (is_sparing && (thread->has_own_figures || VMS__PEEK(thread->tasks.has_loop)))
        write_own_paths(thread, encoder, node_count, place_count);
}
