#include "analyze/heap.h"

#include "analyze/subtotals.h"

bool heap_cover_of(const model *profile, heap_cover *cover) {
    const model_interval *largest = NULL;
    for (uint32_t i = 0; i < profile->interval_count; i++) {
        const model_interval *each = &profile->intervals[i];
        if (each->peak_rss_bytes != MODEL_UNKNOWN &&
            (!largest || each->peak_rss_bytes > largest->peak_rss_bytes))
            largest = each;
    }
    if (!largest || filter_chooses_paths(&profile->filter) || profile->filter.thread)
        return false;
    for (uint32_t i = 0; i < profile->census_count; i++) {
        const model_census *peak = &profile->censuses[i];
        if (peak->process != largest->process || peak->reason != VMS__CENSUS_PEAK)
            continue;
        uint64_t resident = largest->peak_rss_bytes;
        *cover = (heap_cover){peak->bytes, resident, resident - MIN(resident, peak->bytes),
                              peak->estimated};
        return true;
    }
    return false;
}

const char *heap_main_holder(const model *profile, uint32_t function, uint32_t line,
                             const char *type) {
    g_auto(subtotals) chains = subtotals_new();
    const char *chain = NULL;
    double most = 0;
    for (uint32_t i = 0; i < profile->holder_count; i++) {
        const model_holder *holder = &profile->holders[i];
        if (holder->function != function || (line && holder->line != line) ||
            (type && g_strcmp0(holder->type, type) != 0))
            continue;
        subtotal *row = subtotals_at(&chains, (subtotal_key){.text = holder->chain});
        if ((row->sums[0] += (double)holder->bytes) > most) {
            most = row->sums[0];
            chain = holder->chain;
        }
    }
    return chain;
}
