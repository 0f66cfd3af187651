#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "export/labels.h"
#include "export/pprof_writer.h"

typedef struct tagged_writer {
    pprof_writer *writer;
    uint32_t thread;
    pprof_tag tags[2];
} tagged_writer;

static void tag_thread(tagged_writer *tagged, uint32_t thread) {
    const model *profile = tagged->writer->profile;
    const model_thread *about = &profile->threads[thread];
    g_autofree char *pid = g_strdup_printf("%" PRIu64, profile->processes[about->process].pid);
    const char *const tags[][2] = {{"thread", about->name}, {"pid", pid}};
    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++) {
        tagged->tags[i].key = pprof_text(tagged->writer, tags[i][0]);
        tagged->tags[i].text = pprof_text(tagged->writer, tags[i][1]);
    }
    tagged->thread = thread;
}

static void write_sample(void *context, const export_stack *stack) {
    tagged_writer *tagged = context;
    if (stack->thread != tagged->thread)
        tag_thread(tagged, stack->thread);
    pprof_write_sample(tagged->writer, stack, tagged->tags, G_N_ELEMENTS(tagged->tags));
}

static void write_profile(pprof_writer *writer, const export_job *job) {
    const model *profile = job->profile;
    model_metric_id metrics[METRIC_COUNT];
    size_t metric_count = export_all_metrics(job, metrics);
    pprof_write_header(writer, profile->metrics[job->metric].name,
                       profile->realtime_ns + profile->filter.from_ns);
    for (size_t i = 0; i < metric_count; i++)
        pprof_write_column(writer, &profile->metrics[metrics[i]],
                           profile->metrics[metrics[i]].name);
    g_auto(GStrv) labels = export_labels(profile);
    for (uint32_t id = 0; id < profile->function_count; id++) {
        const model_function *function = &profile->functions[id];
        if (function->in_tree)
            pprof_write_function(writer, id, labels[id], function->file, function->line);
    }
    pprof_write_function(writer, profile->function_count, labels[profile->function_count], NULL, 0);
    g_auto(export_locations) locations = export_locations_of(profile);
    for (uint32_t id = 0; id < locations.count; id++)
        pprof_write_location(writer, id, locations.all[id]);
    tagged_writer tagged = {.writer = writer, .thread = MODEL_NONE};
    export_each_stack(job, &locations, metrics, metric_count, write_sample, &tagged);
}

static bool write_pprof(const export_job *job, GError **error) {
    gzFile out = gzdopen(dup(fileno(job->out)), "wb1");
    if (out) {
        pprof_writer writer = pprof_writer_open(job->profile, out);
        write_profile(&writer, job);
        pprof_writer_clear(&writer);
        int failure = Z_OK;
        gzerror(out, &failure);
        if (gzclose(out) == Z_OK && failure == Z_OK)
            return true;
    }
    g_set_error_literal(error, EXPORT_ERROR, 0, g_strerror(errno));
    return false;
}

const export_format pprof_format = {.name = "pprof",
                                    .summary = "for go tool pprof, with every metric",
                                    .suffixes = {".pb.gz", ".pprof"},
                                    .binary = true,
                                    .write = write_pprof};
