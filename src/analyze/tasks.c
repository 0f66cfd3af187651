#include "analyze/tasks.h"

#include "read/rows.h"

static bool *find_nodes_in_regions(const model *profile) {
    bool *inside = g_new0(bool, profile->node_count + 1);
    for (uint32_t n = 0; n < profile->node_count; n++) {
        const model_node *node = &profile->nodes[n];
        inside[n] = profile->functions[node->function].kind == VMS_KIND_REGION ||
                    (node->parent != MODEL_NONE && inside[node->parent]);
    }
    return inside;
}

static int by_pressing_await(const void *a, const void *b) {
    const await_site *left = a, *right = b;
    if (left->at.is_own != right->at.is_own)
        return right->at.is_own - left->at.is_own;
    if (left->in_regions_ns != right->in_regions_ns)
        return order_of(right->in_regions_ns, left->in_regions_ns);
    return order_of(right->time_ns, left->time_ns);
}

/* The element of `sites` for a key. A new one is all zero. */
static void *site_for(subtotals *known, GArray *sites, subtotal_key key) {
    double *number = subtotals_at(known, key)->sums;
    if (*number < 1)
        *number = g_array_set_size(sites, sites->len + 1)->len;
    return sites->data + ((size_t)*number - 1) * g_array_get_element_size(sites);
}

GArray *tasks_await_sites(const model *profile) {
    GArray *sites = g_array_new(FALSE, TRUE, sizeof(await_site));
    if (!profile->await_count)
        return sites;
    g_autofree bool *in_region = find_nodes_in_regions(profile);
    g_auto(subtotals) known = subtotals_new();
    for (uint32_t i = 0; i < profile->await_count; i++) {
        const model_await *await = &profile->awaits[i];
        await_site *site =
            site_for(&known, sites, blame_key(blame_of_frame(profile, await->frame)));
        site->at = blame_of_frame(profile, await->frame);
        site->waits += await->waits;
        site->time_ns += await->time_ns;
        site->in_regions_ns += in_region[profile->frames[await->frame].node] ? await->time_ns : 0;
    }
    g_array_sort(sites, by_pressing_await);
    return sites;
}

static int by_thread_then_start(const void *a, const void *b) {
    const model_stall *left = *(model_stall *const *)a, *right = *(model_stall *const *)b;
    return left->thread != right->thread ? order_of(left->thread, right->thread)
                                         : order_of(left->start_ns, right->start_ns);
}

/* The first of the sorted stalls that is not over by then. Those of a thread never overlap. */
static guint first_stall_after(const GPtrArray *stalls, uint32_t thread, uint64_t moment_ns) {
    guint low = 0;
    for (guint high = stalls->len; low < high;) {
        guint middle = low + (high - low) / 2;
        const model_stall *stall = stalls->pdata[middle];
        if (stall->thread < thread ||
            (stall->thread == thread && stall->start_ns + stall->duration_ns <= moment_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

enum { OVERLAP, WAITING };

/* A line is blamed for a stall only if it took this long. A turn also grows long while it waits for
 * a core or the global lock, which is no line's fault. */
enum { LEAST_CAUSE_NS = 5000000 };

static bool is_waiting(const model_sample *sample) {
    return sample->state != VMS_STATE_RUNNING && sample->state != MODEL_STATE_UNKNOWN;
}

static double own_part(const model_sample *sample) {
    if (sample->state == VMS_STATE_GLOBAL_LOCK || !sample->wall_ns)
        return 0;
    return is_waiting(sample) ? 1 : (double)sample->cpu_ns / (double)sample->wall_ns;
}

static subtotal_key entry_key(const model_stall *stall) {
    return (subtotal_key){.function = stall->entry, .cause_function = MODEL_NONE};
}

/* The line to blame within a task. The code that runs the event loop is a caller of every turn, and
 * is blamed for none. */
static subtotal_key key_within_task(const model *profile, const model_stall *stall, uint32_t node,
                                    blame at) {
    for (; node != MODEL_NONE && profile->nodes[node].function != at.function;
         node = profile->nodes[node].parent)
        if (profile->nodes[node].function == stall->entry)
            return entry_key(stall);
    return blame_key(at);
}

static subtotals time_in_stalls(const model *profile) {
    g_autoptr(GPtrArray) stalls = g_ptr_array_new();
    for (uint32_t i = 0; i < profile->stall_count; i++)
        g_ptr_array_add(stalls, &profile->stalls[i]);
    g_ptr_array_sort(stalls, by_thread_then_start);
    subtotals lines = subtotals_new();
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        const model_sample *sample = &profile->samples[i];
        uint32_t thread = profile->nodes[profile->frames[sample->frame].node].thread;
        for (guint s = first_stall_after(stalls, thread, sample->start_ns); s < stalls->len; s++) {
            const model_stall *stall = stalls->pdata[s];
            uint64_t from = MAX(sample->start_ns, stall->start_ns);
            uint64_t to = MIN(sample->end_ns, stall->start_ns + stall->duration_ns);
            if (stall->thread != thread || to <= from)
                break;
            subtotal_key key = key_within_task(profile, stall, profile->frames[sample->frame].node,
                                               blame_of_frame(profile, sample->frame));
            key.kind = (uint32_t)(stall - profile->stalls);
            subtotal *line = subtotals_at(&lines, key);
            double own_ns = (double)(to - from) * own_part(sample);
            line->sums[OVERLAP] += own_ns;
            line->sums[WAITING] += is_waiting(sample) ? own_ns : 0;
        }
    }
    return lines;
}

stall_cause *tasks_stall_causes(const model *profile) {
    stall_cause *causes = g_new(stall_cause, profile->stall_count + 1);
    if (!profile->stall_count)
        return causes;
    for (uint32_t i = 0; i < profile->stall_count; i++)
        causes[i] = (stall_cause){blame_of_key(profile, entry_key(&profile->stalls[i])), false};
    g_autofree double *longest = g_new0(double, profile->stall_count);
    g_auto(subtotals) lines = time_in_stalls(profile);
    EACH_SUBTOTAL(line, &lines) {
        if (line->sums[OVERLAP] <= MAX(longest[line->key.kind], LEAST_CAUSE_NS))
            continue;
        longest[line->key.kind] = line->sums[OVERLAP];
        causes[line->key.kind] = (stall_cause){blame_of_key(profile, line->key),
                                               2 * line->sums[WAITING] > line->sums[OVERLAP]};
    }
    return causes;
}

static int by_holding(const void *a, const void *b) {
    const stall_site *left = a, *right = b;
    return left->holding_ns != right->holding_ns ? order_of(right->holding_ns, left->holding_ns)
                                                 : order_of(right->time_ns, left->time_ns);
}

GArray *tasks_stall_sites(const model *profile) {
    GArray *sites = g_array_new(FALSE, TRUE, sizeof(stall_site));
    g_autofree stall_cause *causes = tasks_stall_causes(profile);
    g_auto(subtotals) known = subtotals_new();
    for (uint32_t i = 0; i < profile->stall_count; i++) {
        const model_stall *stall = &profile->stalls[i];
        stall_site *site = site_for(&known, sites, blame_key(causes[i].at));
        site->at = causes[i].at;
        if (stall->duration_ns > site->longest_ns)
            site->is_waiting = causes[i].is_waiting;
        site->count++;
        site->time_ns += stall->duration_ns;
        site->longest_ns = MAX(site->longest_ns, stall->duration_ns);
        site->most_ready = MAX(site->most_ready, stall->ready);
        site->holding_ns += stall->ready ? stall->duration_ns : 0;
    }
    g_array_sort(sites, by_holding);
    return sites;
}
