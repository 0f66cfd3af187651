/* The tables about the run as a whole. */
#include "analyze/overview.h"
#include "read/labels.h"
#include "tables/writer.h"

static void put_features(row_writer *out, vms_features features) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (vms_features flag = 1; flag; flag <<= 1)
        if ((features & flag) && model_feature_name(flag))
            g_string_append_printf(names, "%s%s", names->len ? "," : "", model_feature_name(flag));
    put_text(out, names->str);
}

static void put_jit_kinds(row_writer *out, uint32_t kinds) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (vms_jit_kind kind = 0; kind <= VMS_JIT_GENERIC; kind++)
        if (kinds & VMS_JIT_BIT(kind))
            g_string_append_printf(names, "%s%s", names->len ? "," : "", model_jit_kind_name(kind));
    put_text(out, names->len ? names->str : NULL);
}

static void put_pair(row_writer *out, const char *key, const char *value) {
    put_text(out, key);
    put_text(out, value);
}

/* Lists the metrics that are estimated or distorted, because some tables have no column to say
 * so. */
static void put_marked_metrics(row_writer *out, const char *key, size_t mark_offset) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (model_metric_id id = 0; id < METRIC_COUNT; id++) {
        const model_metric *metric = &out->profile->metrics[id];
        if (metric->available && G_STRUCT_MEMBER(bool, metric, mark_offset))
            g_string_append_printf(names, "%s%s", names->len ? "," : "", metric->name);
    }
    if (names->len)
        put_pair(out, key, names->str);
}

static void fill_meta(row_writer *out, const model *profile) {
    g_autoptr(GDateTime) start =
        g_date_time_new_from_unix_utc((gint64)(profile->realtime_ns / 1000000000));
    g_autofree char *started = profile->realtime_ns ? g_date_time_format_iso8601(start) : NULL;
    put_pair(out, "command", profile->command);
    put_pair(out, "started", started);
    put_text(out, "duration_ns");
    put_number(out, profile->duration_ns);
    put_text(out, "elapsed_ns");
    put_number(out, overview_elapsed_ns(profile));
    put_text(out, "runs");
    put_number(out, profile->run_count);
    put_text(out, "recorded");
    put_features(out, profile->features);
    put_marked_metrics(out, "estimated", offsetof(model_metric, estimated));
    put_marked_metrics(out, "distorted", offsetof(model_metric, distorted));
    for (uint32_t i = 0; i < profile->meta_count; i++)
        put_pair(out, profile->meta[i].key, profile->meta[i].value);
}

static void fill_processes(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->process_count; i++) {
        const model_process *process = &profile->processes[i];
        put_process(out, i);
        put_number(out, process->pid ? process->pid : MODEL_UNKNOWN);
        put_process(out, process->parent);
        put_text(out, process->command);
        put_text(out, process->runtime);
        put_number(out, process->start_ns);
        put_number(out, process->ended_cleanly);
        put_number(out, process->duration_ns);
        put_number(out, process->paused_ns);
        put_number(out, process->cpu_ns);
        put_features(out, process->features);
        put_features(out, process->supported);
        put_text(out, process->exact_clock ? "exact" : "ticks");
        put_number(out, process->rate);
        put_number(out, process->ticks);
        put_number(out, process->alloc_rate ? process->alloc_rate : MODEL_UNKNOWN);
        put_text(out, process->directory);
        put_text(out, model_ending_name(model_ending_of(process)));
        put_number(out, process->distorted);
        put_jit_kinds(out, process->unseen_jit);
    }
}

static void fill_labels(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->meta_count; i++) {
        const model_meta *row = &profile->meta[i];
        if (!label_key(row))
            continue;
        put_process(out, row->process);
        put_pair(out, label_key(row), row->value);
    }
}

static void fill_threads(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const model_thread *thread = &profile->threads[i];
        put_thread(out, i);
        put_process(out, thread->process);
        put_text(out, thread->name);
        put_thread(out, thread->parent);
        put_number(out, thread->start_ns);
        put_number(out, thread->end_ns);
        put_number(out, thread->os_thread ? thread->os_thread : MODEL_UNKNOWN);
        put_id(out, thread->root);
        put_text(out, thread->is_foreign ? "foreign" : thread->is_service ? "service" : "program");
    }
}

static void fill_timeline(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->interval_count; i++) {
        const model_interval *interval = &profile->intervals[i];
        put_process(out, interval->process);
        put_number(out, interval->start_ns);
        put_number(out, interval->duration_ns);
        put_number(out, interval->cpu_ns);
        put_number(out, interval->rss_bytes);
        put_number(out, interval->heap_bytes);
        put_number(out, interval->paused_ns);
        put_number(out, interval->peak_rss_bytes);
    }
}

static void fill_activities(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->activity_count; i++) {
        const model_activity *activity = &profile->activities[i];
        put_thread(out, activity->thread);
        put_number(out, profile->intervals[activity->interval].start_ns);
        put_number(out, profile->intervals[activity->interval].duration_ns);
        put_number(out, activity->wall_ns);
        put_number(out, activity->cpu_ns);
        put_function(out, activity->function);
        put_id(out, activity->function);
    }
}

static void fill_counters(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->counter_count; i++) {
        const model_counter *counter = &profile->counters[i];
        put_pair(out, counter->group, counter->name);
        put_pair(out, counter->description, counter->unit);
        put_number(out, counter->value);
    }
}

static void fill_histograms(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->bucket_count; i++) {
        const model_bucket *bucket = &profile->buckets[i];
        put_text(out, bucket->histogram);
        put_number(out, bucket->bucket);
        put_number(out, bucket->count);
        put_number(out, bucket->low);
        put_number(out, bucket->high);
    }
}

static void fill_notes(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->note_count; i++) {
        const model_note *note = &profile->notes[i];
        put_process(out, note->process);
        put_text(out, model_feature_name(note->topic));
        put_number(out, note->is_error);
        put_text(out, note->text);
    }
}

static void fill_losses(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->loss_count; i++) {
        put_text(out, profile->losses[i].what);
        put_number(out, profile->losses[i].count);
    }
}

const table_definition run_tables[] = {
    {"meta", "key TEXT, value TEXT", fill_meta},
    {"processes",
     "id INTEGER PRIMARY KEY, pid INTEGER, parent INTEGER, command TEXT, runtime TEXT, "
     "start_ns INTEGER, ended_cleanly INTEGER, duration_ns INTEGER, paused_ns INTEGER, "
     "cpu_ns INTEGER, recorded TEXT, supported TEXT, clock TEXT, rate INTEGER, ticks INTEGER, "
     "alloc_rate INTEGER, directory TEXT, ending TEXT, distorted INTEGER, unseen_jit TEXT",
     fill_processes},
    {"labels", "process INTEGER, key TEXT, value TEXT", fill_labels},
    {"threads",
     "id INTEGER PRIMARY KEY, process INTEGER, name TEXT, parent INTEGER, start_ns INTEGER, "
     "end_ns INTEGER, os_thread INTEGER, root INTEGER, kind TEXT",
     fill_threads},
    {"timeline",
     "process INTEGER, start_ns INTEGER, duration_ns INTEGER, cpu_ns INTEGER, rss_bytes INTEGER, "
     "heap_bytes INTEGER, paused_ns INTEGER, peak_rss_bytes INTEGER",
     fill_timeline},
    {"activities",
     "thread INTEGER, start_ns INTEGER, duration_ns INTEGER, wall_ns INTEGER, "
     "cpu_ns INTEGER, " FUNCTION_COLUMNS ", function_id INTEGER",
     fill_activities},
    {"counters", "grp TEXT, name TEXT, description TEXT, unit TEXT, value INTEGER", fill_counters},
    {"histograms", "name TEXT, bucket INTEGER, count INTEGER, low INTEGER, high INTEGER",
     fill_histograms},
    {"notes", "process INTEGER, topic TEXT, is_error INTEGER, text TEXT", fill_notes},
    {"losses", "what TEXT, count INTEGER", fill_losses},
    {0}};
