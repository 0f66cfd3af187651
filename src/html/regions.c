/* The slowest runs of regions, and the stalls of event loops. web/src/tables.ts has their rows. */
#include "analyze/regions.h"

#include <math.h>

#include "analyze/tasks.h"
#include "html/page.h"

enum { MOST_INSTANCES = 5000, MOST_COSTS = 100, MOST_STALLS = 20000 };

/* Starts a row with the columns of BLAME. */
#define BLAME "fn line callee_fn "
static json_t *add_blamed_row(page *out, json_t *rows, blame at) {
    json_t *row = json_pack("[ooo]", page_function(out, at.function), page_figure(at.line),
                            page_function(out, at.callee));
    json_array_append_new(rows, row);
    return row;
}

static void extend(json_t *row, json_t *cells) {
    json_array_extend(row, cells);
    json_decref(cells);
}

/* Chooses the runs of regions that the page holds. A filter on the page can make any of them one of
 * the slowest, but the slowest of the whole profile are chosen first. */
static bool *choose_instances(page *out, const GArray *regions) {
    const model *profile = out->profile;
    g_autofree float *weights = g_new(float, profile->instance_count);
    for (uint32_t i = 0; i < profile->instance_count; i++)
        weights[i] = 1 - 1 / (2 + logf(1 + (float)profile->instances[i].duration_ns));
    for (guint i = 0; i < regions->len; i++) {
        const region_summary *region = &g_array_index(regions, region_summary, i);
        for (uint32_t rank = 0; rank < region->slowest_count; rank++)
            weights[region->slowest[rank]] = (float)(1 + regions->len - i);
    }
    page_omit_rest(out, "regions", MOST_INSTANCES, profile->instance_count, "slow runs of regions");
    return page_choose(weights, profile->instance_count, MOST_INSTANCES);
}

static void add_instances(page *out, const bool *kept) {
    json_t *rows = page_table(out, "instances", "id fn scope start_ns duration_ns");
    for (uint32_t i = 0; i < out->profile->instance_count; i++) {
        const model_instance *each = &out->profile->instances[i];
        if (kept[i])
            json_array_append_new(
                rows, json_pack("[ooooo]", page_figure(i), page_function(out, each->region),
                                page_figure(out->scopes[each->node]), page_figure(each->start_ns),
                                page_figure(each->duration_ns)));
    }
}

static void add_instance_parts(page *out, const bool *kept) {
    const model *profile = out->profile;
    g_auto(subtotals) parts = subtotals_new();
    for (uint32_t i = 0; i < profile->instance_part_count; i++) {
        const model_instance_part *part = &profile->instance_parts[i];
        subtotal_key key = blame_key(blame_of_frame(out->profile, part->frame));
        key.kind = part->instance;
        key.cause_line = part->state;
        if (kept[part->instance] && part->time_ns)
            subtotals_at(&parts, key)->sums[0] += (double)part->time_ns;
    }
    json_t *rows = page_table(out, "instanceParts", BLAME "instance state time_ns");
    EACH_SUBTOTAL(part, &parts) {
        extend(add_blamed_row(out, rows, blame_of_key(profile, part->key)),
               json_pack("[oof]", page_figure(part->key.kind), page_figure(part->key.cause_line),
                         part->sums[0]));
    }
}

/* Past MOST_COSTS lines, the rest of a region's are added up by state, with no place. */
static void add_costs(page *out, const GArray *regions) {
    g_autoptr(GArray) costs = regions_costs(out->profile, regions);
    g_autofree uint32_t *listed = g_new0(uint32_t, regions->len + 1);
    g_auto(subtotals) lines = subtotals_new();
    for (guint i = 0; i < costs->len; i++) {
        const region_cost *cost = &g_array_index(costs, region_cost, i);
        double longest_ns = (double)g_array_index(regions, region_summary, cost->region).max_ns;
        bool is_listed = cost->slowest_ns > 0 || cost->others_ns > longest_ns / MOST_COSTS ||
                         ++listed[cost->region] <= MOST_COSTS;
        subtotal_key key = blame_key(is_listed ? cost->at : BLAME_NOTHING);
        key.kind = cost->region;
        key.cause_line = cost->state;
        subtotal *line = subtotals_at(&lines, key);
        line->sums[0] += cost->slowest_ns;
        line->sums[1] += cost->others_ns;
    }
    json_t *rows = page_table(out, "regionCosts", BLAME "region_fn state slowest_ns others_ns");
    EACH_SUBTOTAL(line, &lines) {
        uint32_t region = g_array_index(regions, region_summary, line->key.kind).function;
        extend(add_blamed_row(out, rows, blame_of_key(out->profile, line->key)),
               json_pack("[oofo]", page_function(out, region), page_figure(line->key.cause_line),
                         line->sums[0], page_real(line->sums[1])));
    }
}

static void add_stalls(page *out) {
    const model *profile = out->profile;
    g_autofree stall_cause *causes = tasks_stall_causes(profile);
    g_autofree float *weights = g_new(float, profile->stall_count);
    for (uint32_t i = 0; i < profile->stall_count; i++)
        weights[i] = (float)profile->stalls[i].duration_ns;
    g_autofree bool *kept = page_choose(weights, profile->stall_count, MOST_STALLS);
    json_t *rows = page_table(out, "stalls", BLAME "scope start_ns duration_ns ready");
    for (uint32_t i = 0; i < profile->stall_count; i++) {
        const model_stall *stall = &profile->stalls[i];
        if (kept[i])
            extend(add_blamed_row(out, rows, causes[i].at),
                   json_pack("[oooo]", page_figure(stall->thread), page_figure(stall->start_ns),
                             page_figure(stall->duration_ns), page_figure(stall->ready)));
    }
    page_omit_rest(out, "regions", MOST_STALLS, profile->stall_count, "stalls: the longest");
}

/* For each node of the page's tree, so that the page can work out the costs under its filter. */
static void add_blames(page *out) {
    const model *profile = out->profile;
    json_t *rows = page_table(out, "blames", BLAME "node");
    for (uint32_t f = 0; profile->instance_count && f < profile->frame_count; f++) {
        bool is_in_region = out->scopes[profile->frames[f].node] >= profile->thread_count;
        if (is_in_region && out->owners[f] % 2 == 0)
            json_array_append_new(add_blamed_row(out, rows, blame_of_frame(out->profile, f)),
                                  page_figure(out->owners[f] / 2));
    }
}

void page_add_regions(page *out) {
    g_autoptr(GArray) regions = regions_of(out->profile);
    g_autofree bool *kept = choose_instances(out, regions);
    add_instances(out, kept);
    add_instance_parts(out, kept);
    add_costs(out, regions);
    add_stalls(out);
    add_blames(out);
}
