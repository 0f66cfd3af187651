#include "stream/tick_clock.h"

#include <stdlib.h>

static int compare_clock_pairs(const void *left, const void *right) {
    const vms_clock_pair *a = left;
    const vms_clock_pair *b = right;
    return (a->ticks > b->ticks) - (a->ticks < b->ticks);
}

size_t vms__clock_pairs_tidy(vms_clock_pair *pairs, size_t count) {
    if (!count)
        return 0;
    qsort(pairs, count, sizeof *pairs, compare_clock_pairs);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (pairs[i].ticks > pairs[kept - 1].ticks && pairs[i].time_ns >= pairs[kept - 1].time_ns)
            pairs[kept++] = pairs[i];
    return kept;
}

static size_t pairs_up_to(const vms_process_info *process, uint64_t ticks) {
    size_t low = 0;
    size_t high = process->clock_pairs;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (process->clock[middle].ticks <= ticks)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

vms__tick_line vms__tick_line_from(const vms_process_info *process, uint64_t ticks) {
    vms__tick_line line = {ticks, INT64_MAX, (double)process->start_ns, 1};
    size_t count = process->clock_pairs;
    if (!count)
        return line;

    size_t passed = pairs_up_to(process, ticks);
    const vms_clock_pair *anchor = &process->clock[passed ? passed - 1 : 0];
    /* Outside the pairs, the mean rate of the whole run is the best guess. */
    bool inside = passed > 0 && passed < count;
    const vms_clock_pair *from = inside ? anchor : &process->clock[0];
    const vms_clock_pair *to = inside ? anchor + 1 : &process->clock[count - 1];
    if (from != to)
        line.ns_per_tick =
            (double)(to->time_ns - from->time_ns) / (double)(to->ticks - from->ticks);
    if (passed < count)
        line.tick_count = process->clock[passed].ticks - ticks;
    line.first_ns +=
        (double)anchor->time_ns + (double)(int64_t)(ticks - anchor->ticks) * line.ns_per_tick;
    return line;
}
