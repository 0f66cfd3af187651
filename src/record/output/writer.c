#include "record/output/writer.h"
#include "record/native/addresses.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "format/secrets.h"
#include "os/process.h"
#include "record/feedback/counters.h"
#include "record/feedback/histograms.h"
#include "record/feedback/observations.h"
#include "record/feedback/site_table.h"
#include "record/heap/census.h"
#include "record/heap/collections.h"
#include "record/heap/live_accounts.h"
#include "record/names/names.h"
#include "record/names/sources.h"
#include "record/output/departed.h"
#include "record/output/disk_work.h"
#include "record/output/lapse.h"
#include "record/output/tasks_writer.h"
#include "record/output/thread_writer.h"
#include "record/sampling/annex.h"
#include "record/sampling/cpu_split.h"
#include "record/sampling/interrupts.h"
#include "record/sampling/naming.h"
#include "record/sampling/ticks.h"
#include "record/sampling/weighing.h"
#include "record/tasks/regions.h"
#include "record/tasks/task.h"
#include "record/trace/trace_writer.h"
#include "record/tree/calibrate.h"

static void write_stream_chunk(vms_recording *recording) {
    vms__writer *writer = &recording->writer;
    vms__sink *sink = &writer->sink;
    char command[VMS__LONGEST_COMMAND], directory[PATH_MAX];
    size_t command_size = vms__command_line(command, sizeof command);
    bool exact = recording->exact_clock && (recording->features & VMS_RECORD_CALLS);
    vms__chunk_begin(&sink->encoder, VMS__CHUNK_STREAM);
    vms__row_begin(&sink->encoder);
    VMS__NUMBERS(&sink->encoder, sink->run_id, (uint64_t)getpid(), (uint64_t)getppid(),
                 writer->parent_stream, vms__realtime_ns() - (vms_now_ns() - writer->origin_ns),
                 writer->origin_ns, recording->features, recording->host.supported,
                 (recording->host.flags & 0xffff) | (exact ? VMS__STREAM_EXACT_CLOCK : 0) |
                     (recording->is_sampled ? VMS__STREAM_STATES : 0),
                 vms_setting_of(recording, VMS_SETTING_RATE),
                 vms_setting_of(recording, VMS_SETTING_ALLOC_RATE),
                 vms__flush_ns(recording->options));
    vms__row_text(&sink->encoder, recording->host.runtime);
    vms__row_command(&sink->encoder, command, command_size);
    vms__row_text(&sink->encoder, getcwd(directory, sizeof directory));
    vms__row_text(&sink->encoder, VMS_VERSION);
    VMS__NUMBERS(&sink->encoder, writer->first_stream);
    vms__row_end(&sink->encoder);
    vms__chunk_end(&sink->encoder, true);
}

void vms__writer_begin(vms_recording *recording, uint64_t parent_stream) {
    vms__writer *writer = &recording->writer;
    vms__encoder *encoder = &writer->sink.encoder;
    vms__masking_lock(&writer->lock);
    recording->start_moment = vms__moment(recording);
    recording->start_ns = recording->paused_since = writer->interval_start_ns = vms_now_ns();
    writer->process_cpu_ns = vms__process_cpu_ns();
    vms__cpu_split_start(recording);
    writer->origin_ns = recording->start_ns;
    writer->parent_stream = parent_stream;
    writer->first_stream = 0;
    vms__departed_forget(writer);
    writer->ended = false;
    *encoder = (vms__encoder){
        .bytes = encoder->bytes, .capacity = encoder->capacity, .stream = vms__random_id()};
    write_stream_chunk(recording);
    vms__tasks_begin(recording, encoder->stream);
    if (writer->sink.outlet)
        writer->sink.outlet->is_spool = recording->options->rotate_ns && recording->under_command;
    vms__sink_begin(&writer->sink);
    vms__resident_bytes_open(&writer->memory_source);
    writer->earlier_record_bytes = vms__record_resident_bytes();
    vms__sources_begin();
    vms__leases_begin(vms__may_lapse_names(recording));
    vms__names_begin();
    vms__addresses_begin();
    vms__counters_begin();
    vms__histograms_begin();
    if (recording->features & VMS_RECORD_TYPES) {
        vms__observations_begin();
        vms__sites_begin(encoder);
    }
    if (recording->features & VMS_RECORD_TRACE)
        vms__trace_writer_begin(recording);
    vms__notes_write(&recording->notes, encoder);
    vms__sink_write(&writer->sink);
    vms__masking_unlock(&writer->lock);
}

/* Needs the roster. Returns the threads that the VM has ended, as a list of their own. */
static vms_thread *unlink_released_threads(vms_recording *recording) {
    vms_thread *released = NULL;
    for (vms_thread **link = &recording->threads, *thread; (thread = *link);) {
        if (!thread->released) {
            link = &thread->next;
            continue;
        }
        *link = thread->next;
        thread->next = released;
        released = thread;
    }
    return released;
}

static void orphan_origins_of(vms__live *live, const vms__details *table) {
    vms__detail_walk walk = vms__details_walk(table);
    for (const vms__detail *detail; (detail = vms__details_next(&walk));)
        if (detail->origin)
            vms__live_orphan_origin(live, detail->origin);
}

static void orphan_origins(vms_thread *thread) {
    vms__spin_lock(&thread->live->lock);
    vms__live_drain(thread->live);
    orphan_origins_of(thread->live, &thread->events);
    orphan_origins_of(thread->live, &thread->samples);
    vms__spin_unlock(&thread->live->lock);
}

static void free_threads(vms_thread *threads) {
    for (vms_thread *thread = threads, *next; thread; thread = next) {
        next = thread->next;
        /* After a fork, another OS thread may have been halfway through changing it. */
        if (!vms__thread_is_in_stream(thread))
            continue;
        vms__departed_keep(thread);
        if (thread->live)
            orphan_origins(thread);
        VMS__ADD(thread->recording->node_count, VMS__BUILTIN_NODES - (uint64_t)thread->tree.count);
        VMS__ADD(thread->recording->place_count, -(uint64_t)thread->places.count);
        vms__annex_drop(thread->annex);
        thread->annex = NULL;
        vms__thread_free(thread);
    }
}

/* Needs the roster. */
static void write_interval(vms_recording *recording, uint64_t resident_bytes) {
    vms__writer *writer = &recording->writer;
    vms__encoder *encoder = &writer->sink.encoder;
    uint64_t now = vms_now_ns(), cpu_ns = vms__process_cpu_ns();
    if (recording->mode & VMS__MODE_PAUSED)
        recording->paused_ns += now - recording->paused_since;
    vms__calibration_take(&recording->calibration, writer->costs_ps);
    uint64_t profiler_cpu_ns, other_cpu_ns;
    vms__cpu_split_take(recording, &profiler_cpu_ns, &other_cpu_ns);
    uint64_t record_bytes = vms__record_resident_bytes();
    if (record_bytes <= writer->earlier_record_bytes)
        record_bytes = VMS_UNKNOWN;
    vms__chunk_begin(encoder, VMS__CHUNK_INTERVAL);
    VMS__ROW(encoder, writer->interval_start_ns - recording->writer.origin_ns,
             now - recording->writer.origin_ns, vms__since(writer->process_cpu_ns, cpu_ns),
             resident_bytes + 1, VMS__PEEK(recording->heap_bytes) + 1, recording->ticks,
             recording->paused_ns, writer->costs_ps[VMS_COST_SCRIPT_CALL],
             writer->costs_ps[VMS_COST_NATIVE_CALL], writer->costs_ps[VMS_COST_ALLOCATION],
             profiler_cpu_ns + 1, other_cpu_ns + 1, record_bytes + 1,
             VMS__PEEK(recording->jit_kinds) + 1);
    vms__chunk_end(encoder, true);
    writer->interval_start_ns = recording->paused_since = now;
    writer->process_cpu_ns = cpu_ns;
    recording->ticks = recording->paused_ns = 0;
}

static void write_threads(vms_recording *recording, vms_thread *threads) {
    for (vms_thread *thread = threads; thread; thread = thread->next)
        if (vms__thread_is_in_stream(thread))
            vms__thread_write(thread, &recording->writer.sink.encoder);
    if (threads && (recording->features & VMS_RECORD_TRACE))
        vms__trace_write(recording, threads, true);
}

/* Only rotation repeats the names so often that packing them is worth its time. */
static bool packs_names(const vms_recording *recording) {
    return recording->options->rotate_ns && !(recording->features & VMS_RECORD_TRACE);
}

/* If a backlog was dropped, its definitions went with it. They are written again, since later
 * figures need them. */
static void write_names(vms_recording *recording) {
    vms__writer *writer = &recording->writer;
    if (writer->drops_made_good != writer->sink.drops) {
        writer->drops_made_good = writer->sink.drops;
        vms__names_begin();
        vms__addresses_begin();
        vms__observations_repeat();
        vms__sites_repeat();
    }
    vms__names_write(&writer->sink.encoder, packs_names(recording));
}

/* Needs the roster. Time that still waits for a sample is charged to the stream that is ending, so
 * that the next one does not count it again. */
static void close_accounts(vms_recording *recording) {
    for (vms_thread *thread = recording->threads; thread; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        thread->closing_unsampled = thread->unsampled;
        thread->unsampled = (vms_duration){0, 0};
        pthread_mutex_unlock(&thread->lock);
    }
    pthread_mutex_lock(&recording->tasks.lock);
    vms__slowest_forget(&recording->tasks);
    pthread_mutex_unlock(&recording->tasks.lock);
}

/* The last update frees no thread, since that would take the malloc lock of the program's thread
 * that began it. */
static void encode_update(vms_recording *recording, bool is_last) {
    vms__writer *writer = &recording->writer;
    vms__encoder *encoder = &writer->sink.encoder;
    uint64_t resident_bytes = vms__resident_bytes(&writer->memory_source);
    pthread_mutex_lock(&recording->roster);
    vms__settle_all(recording, false);
    for (vms_thread *thread = recording->threads; thread; thread = thread->next)
        if (vms__thread_is_sampled(thread))
            vms__name_samples(thread, VMS__NAME_OVERDUE);
    vms__weigh_all(recording, is_last || writer->is_closing);
    vms__interrupts_check(recording);
    write_interval(recording, resident_bytes);
    vms__task_news task_news = vms__tasks_take_news(recording);
    if (writer->is_closing)
        close_accounts(recording);
    vms_thread *released = is_last ? NULL : unlink_released_threads(recording);
    vms_thread *running = recording->threads;
    pthread_mutex_unlock(&recording->roster);

    /* Names are written first, so that a file which is cut short has them. They are written again
     * at the end, for those that were added meanwhile. */
    write_names(recording);
    if (recording->features & VMS_RECORD_LIVE)
        vms__census_write(&recording->live, encoder, writer->origin_ns, &writer->last_census);
    write_threads(recording, running);
    write_threads(recording, released);
    free_threads(released);
    vms__task_news_write(&task_news, encoder, writer->origin_ns);
    vms__task_news_free(&task_news);
    vms__collections_write(recording, encoder);
    vms__counters_write(encoder);
    vms__histograms_write(encoder);
    if (recording->features & VMS_RECORD_TYPES) {
        vms__sites_write(encoder);
        vms__observations_write(encoder);
    }
    write_names(recording);
    vms__addresses_write(encoder);
    vms__disk_work_begin();
    vms__sources_write(encoder, packs_names(recording));
    vms__disk_work_end();
    vms__notes_write(&recording->notes, encoder);
}

vms_status vms__writer_update(vms_recording *recording) {
    vms__writer *writer = &recording->writer;
    vms__masking_lock(&writer->lock);
    if (!writer->ended)
        encode_update(recording, false);
    vms_status status = vms__sink_write(&writer->sink);
    vms__masking_unlock(&writer->lock);
    return status;
}

void vms__writer_drain_trace(vms_recording *recording) {
    vms__writer *writer = &recording->writer;
    vms__masking_lock(&writer->lock);
    pthread_mutex_lock(&recording->roster);
    vms_thread *threads = recording->threads;
    pthread_mutex_unlock(&recording->roster);
    write_names(recording);
    vms__trace_write(recording, threads, false);
    vms__sink_write(&writer->sink);
    vms__masking_unlock(&writer->lock);
}

static void encode_end(vms_recording *recording, uint64_t moment, vms__end_reason reason,
                       int signal_number) {
    vms__encoder *encoder = &recording->writer.sink.encoder;
    vms__chunk_begin(encoder, VMS__CHUNK_END);
    VMS__ROW(encoder, moment - recording->writer.origin_ns, reason, (uint64_t)signal_number);
    vms__chunk_end(encoder, true);
}

static void begin_next_stream(vms_recording *recording) {
    vms__writer *writer = &recording->writer;
    vms__encoder *encoder = &writer->sink.encoder;
    if (!writer->first_stream)
        writer->first_stream = encoder->stream;
    encoder->stream = vms__random_id();
    encoder->sequence = 0;
    writer->origin_ns = writer->interval_start_ns;
    writer->last_census = 0;
    writer->earlier_record_bytes = vms__record_resident_bytes();
    writer->sink.drops++;
    if (vms__knows_names_in_use(recording)) {
        writer->drops_made_good = writer->sink.drops;
        vms__names_begin_sparingly();
    }
    pthread_mutex_lock(&recording->roster);
    for (vms_thread *thread = recording->threads; thread; thread = thread->next)
        if (vms__thread_is_in_stream(thread))
            vms__annex_renew(thread);
    vms__lapse_names(recording);
    pthread_mutex_unlock(&recording->roster);
    write_stream_chunk(recording);
    vms__peak_restart(&recording->live);
    vms__departed_write(recording, encoder);
    vms__counters_repeat();
    if (recording->features & VMS_RECORD_TYPES)
        vms__sites_begin(encoder);
    vms__notes_repeat(&recording->notes);
    vms__notes_write(&recording->notes, encoder);
}

uint64_t vms__writer_rotate(vms_recording *recording) {
    vms__writer *writer = &recording->writer;
    vms__masking_lock(&writer->lock);
    uint64_t moment = vms_now_ns();
    if (!writer->ended) {
        if (!vms_is_paused(recording))
            vms__census_now(&recording->live, VMS__CENSUS_TIMER);
        writer->is_closing = true;
        encode_update(recording, false);
        writer->is_closing = false;
        moment = writer->interval_start_ns;
        encode_end(recording, moment, VMS__END_STOP, 0);
        begin_next_stream(recording);
    }
    vms__sink_write(&writer->sink);
    vms__masking_unlock(&writer->lock);
    return moment;
}

void vms__writer_mark_end(vms_recording *recording, vms__end_reason reason, int signal_number) {
    vms__writer *writer = &recording->writer;
    vms__masking_lock(&writer->lock);
    if (!writer->ended) {
        encode_update(recording, true);
        encode_end(recording, vms_now_ns(), reason, signal_number);
        if (vms__sink_write(&writer->sink) != VMS_OK)
            vms__sink_write(&writer->sink);
    }
    vms__masking_unlock(&writer->lock);
}

vms_status vms__writer_end(vms_recording *recording) {
    vms__writer *writer = &recording->writer;
    vms__masking_lock(&writer->lock);
    encode_update(recording, true);
    if (recording->features & VMS_RECORD_TYPES)
        vms__sites_end();
    encode_end(recording, vms_now_ns(), VMS__END_STOP, 0);
    writer->ended = true;
    vms__file_close(&writer->memory_source);
    vms__file_close(&writer->ring);
    /* There is no later update to catch up in, so a failure gets a second try now. */
    vms__sink_write(&writer->sink);
    vms_status status = vms__sink_write(&writer->sink);
    vms__sink_end(&writer->sink);
    if (status == VMS_OK && writer->sink.lost_data)
        status = vms__fail(VMS_IO_ERROR, "part of the profile was lost; its report says how much");
    vms__masking_unlock(&writer->lock);
    vms__writer_free_threads(recording);
    return status;
}

void vms__writer_free_threads(vms_recording *recording) {
    vms__masking_lock(&recording->writer.lock);
    pthread_mutex_lock(&recording->roster);
    vms_thread *released = recording->writer.ended ? unlink_released_threads(recording) : NULL;
    pthread_mutex_unlock(&recording->roster);
    free_threads(released);
    vms__masking_unlock(&recording->writer.lock);
}

void vms__writer_free(vms__writer *writer) {
    vms__departed_forget(writer);
    vms__sink_free(&writer->sink);
    vms__file_close(&writer->memory_source);
    vms__file_close(&writer->ring);
    free(writer->ring_encoder.bytes);
    free(writer->stretches.all);
    free(writer->totals);
}
