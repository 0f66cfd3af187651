/* The tables of regions and tasks. */
#include "analyze/regions.h"
#include "analyze/tasks.h"
#include "tables/writer.h"

static void fill_regions(row_writer *out, const model *profile) {
    g_autoptr(GArray) regions = regions_of(profile);
    for (guint i = 0; i < regions->len; i++) {
        const region_summary *region = &g_array_index(regions, region_summary, i);
        put_text(out, profile->functions[region->function].name);
        put_number(out, region->count);
        put_number(out, region->total_ns);
        put_number(out, region->cpu_ns);
        put_number(out, region->p50_ns);
        put_number(out, region->p99_ns);
        put_number(out, region->max_ns);
        put_number(out, region->await_ns);
        put_number(out, region->estimated);
        put_id(out, region->function);
    }
}

static void fill_instances(row_writer *out, const model *profile) {
    g_autoptr(GArray) regions = regions_of(profile);
    for (guint i = 0; i < regions->len; i++) {
        const region_summary *region = &g_array_index(regions, region_summary, i);
        for (uint32_t rank = 0; rank < region->slowest_count; rank++) {
            const model_instance *instance = &profile->instances[region->slowest[rank]];
            put_id(out, region->slowest[rank]);
            put_text(out, profile->functions[region->function].name);
            put_number(out, rank + 1);
            put_thread(out, profile->nodes[instance->node].thread);
            put_number(out, instance->start_ns);
            put_number(out, instance->duration_ns);
        }
    }
}

#define BLAME_COLUMNS FUNCTION_COLUMNS ", site_line INTEGER, callee TEXT"

static void put_blame(row_writer *out, blame at) {
    put_function(out, at.function);
    put_line(out, at.line);
    put_text(out, at.callee == MODEL_NONE ? NULL : out->profile->functions[at.callee].name);
}

static void fill_instance_parts(row_writer *out, const model *profile) {
    g_autoptr(GArray) regions = regions_of(profile);
    g_autofree bool *is_listed = g_new0(bool, profile->instance_count + 1);
    for (guint i = 0; i < regions->len; i++) {
        const region_summary *region = &g_array_index(regions, region_summary, i);
        for (uint32_t rank = 0; rank < region->slowest_count; rank++)
            is_listed[region->slowest[rank]] = true;
    }
    for (uint32_t i = 0; i < profile->instance_part_count; i++) {
        const model_instance_part *part = &profile->instance_parts[i];
        if (!is_listed[part->instance])
            continue;
        bool is_pooled = part->frame == MODEL_NONE;
        put_id(out, part->instance);
        put_id(out, is_pooled ? MODEL_NONE : profile->frames[part->frame].node);
        put_blame(out, blame_of_frame(profile, part->frame));
        put_text(out, model_state_name(part->state));
        put_number(out, part->time_ns);
        put_number(out, part->cpu_ns);
    }
}

static void fill_tasks(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->spawn_count; i++) {
        const model_spawn *spawn = &profile->spawns[i];
        put_id(out, profile->frames[spawn->frame].node);
        put_blame(out, blame_of_frame(profile, spawn->frame));
        put_text(out, spawn->entry == MODEL_NONE ? NULL : profile->functions[spawn->entry].name);
        put_id(out, spawn->entry);
        put_number(out, spawn->count);
    }
}

static void fill_stalls(row_writer *out, const model *profile) {
    g_autofree stall_cause *causes = tasks_stall_causes(profile);
    for (uint32_t i = 0; i < profile->stall_count; i++) {
        const model_stall *stall = &profile->stalls[i];
        put_thread(out, stall->thread);
        put_number(out, stall->start_ns);
        put_number(out, stall->duration_ns);
        put_number(out, stall->ready);
        put_blame(out, causes[i].at);
    }
}

const table_definition task_tables[] = {
    {"regions",
     "name TEXT, count INTEGER, total_ns INTEGER, cpu_ns INTEGER, p50_ns INTEGER, p99_ns INTEGER, "
     "max_ns INTEGER, await_ns INTEGER, estimated INTEGER, function_id INTEGER",
     fill_regions},
    {"instances",
     "id INTEGER PRIMARY KEY, region TEXT, rank INTEGER, thread INTEGER, start_ns INTEGER, "
     "duration_ns INTEGER",
     fill_instances},
    {"instance_parts",
     "instance INTEGER, node INTEGER, " BLAME_COLUMNS
     ", state TEXT, time_ns INTEGER, cpu_ns INTEGER",
     fill_instance_parts},
    {"tasks", "node INTEGER, " BLAME_COLUMNS ", entry TEXT, entry_id INTEGER, count INTEGER",
     fill_tasks},
    {"stalls",
     "thread INTEGER, start_ns INTEGER, duration_ns INTEGER, ready INTEGER, " BLAME_COLUMNS,
     fill_stalls},
    {0}};
