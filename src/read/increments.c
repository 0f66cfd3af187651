/* What each update of the file added, for the HTML report, which chooses a stretch after loading.
 * In the draft, an increment's `frame` is a node of the draft, and its `record` is a detail. */
#include "read/build.h"
#include "read/process.h"

void note_increment(process_reader *reader, model_increment increment) {
    increment.start_ns = filter_clamp(reader->filter, reader->update_start_ns);
    increment.end_ns = filter_clamp(reader->filter, reader->update_end_ns);
    if (reader->draft->keeps_increments && (increment.count || increment.amount))
        rows_put(&reader->draft->increments, &increment);
}

void note_node_increments(process_reader *reader, uint32_t node, uint64_t calls,
                          const uint64_t *time) {
    note_increment(reader, (model_increment){INCREMENT_CALLS, node, MODEL_NONE, .count = calls});
    note_increment(reader, (model_increment){INCREMENT_TIME, node, MODEL_NONE,
                                             .count = part_of(time[CPU], reader->part),
                                             .amount = part_of(time[WALL], reader->part)});
}

void note_detail_increment(process_reader *reader, const draft_detail *sums, uint64_t count,
                           uint64_t amount) {
    model_increment increment = {.frame = sums->node,
                                 .record = rows_index(&reader->draft->details, sums),
                                 .count = count,
                                 .amount = amount,
                                 .label = sums->tier};
    if (sums->kind == DETAIL_TIER)
        increment.kind = INCREMENT_TIER;
    else if (sums->kind == VMS__DETAIL_SAMPLE)
        increment.kind = INCREMENT_SAMPLES;
    else if (sums->kind == VMS__DETAIL_ALLOC)
        increment.kind = sums->flags ? INCREMENT_REPLACED : INCREMENT_ALLOCATION;
    else if (sums->kind == VMS__DETAIL_LOCK)
        increment.kind = INCREMENT_LOCK;
    else if (sums->kind == VMS__DETAIL_AWAIT)
        increment.kind = INCREMENT_AWAIT;
    else if (sums->kind == VMS__DETAIL_DURATION)
        increment.kind = INCREMENT_DURATION;
    else if (sums->kind >= VMS__DETAIL_JIT)
        increment.kind = INCREMENT_JIT;
    else
        return;
    note_increment(reader, increment);
}

void build_increments(draft_profile *draft, const selection *chosen, const uint32_t *records) {
    model *profile = draft->profile;
    uint32_t count;
    profile->increments = rows_steal(&draft->increments, &count);
    for (uint32_t i = 0; i < count; i++) {
        model_increment each = profile->increments[i];
        if (each.kind >= INCREMENT_COUNTER) {
            profile->increments[profile->increment_count++] = each;
            continue;
        }
        const node_fate *fate = &chosen->fates[each.frame];
        if (fate->hidden && each.kind == INCREMENT_TIER)
            each.count = 0;
        if (fate->node == MODEL_NONE || (fate->hidden && each.kind == INCREMENT_CALLS))
            continue;
        each.in_startup = fate->in_startup;
        each.frame = each.record == MODEL_NONE ? fate->node : chosen->detail_frames[each.record];
        each.record = each.record == MODEL_NONE ? MODEL_NONE : records[each.record];
        profile->increments[profile->increment_count++] = each;
    }
}
