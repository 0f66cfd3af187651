/* Sorts a process's samples into its intervals. A sample goes by the moment at which it was taken,
 * because the recorder may write it an update or two later. */
#include "read/process.h"

typedef struct function_activity {
    uint32_t activity;
    uint32_t function;
    uint64_t wall_ns;
} function_activity;

/* The last interval that starts before the moment, or else the first. */
static uint32_t interval_before(const process_reader *reader, uint64_t ns) {
    const model_interval *intervals = reader->draft->intervals.data;
    uint32_t low = reader->first_interval, high = reader->draft->intervals.count;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(intervals[middle].start_ns < ns ? &low : &high) = middle;
    }
    return low;
}

static void add_piece(draft_profile *draft, row_set *functions, uint32_t interval,
                      const draft_node *node, const uint64_t *time) {
    if (!time[WALL] && !time[CPU])
        return;
    model_activity key = {.interval = interval, .thread = node->thread, .function = node->function};
    model_activity *activity = rows_add(&draft->activities, &key);
    activity->wall_ns += time[WALL];
    activity->cpu_ns += time[CPU];

    uint32_t id = rows_index(&draft->activities, activity);
    function_activity *own = rows_add(functions, &(function_activity){id, node->function, 0});
    own->wall_ns += time[WALL];
    const function_activity *top =
        rows_find(functions, &(function_activity){id, activity->function, 0});
    if (top && own->wall_ns > top->wall_ns)
        activity->function = node->function;
}

void add_sampled_activities(process_reader *reader) {
    draft_profile *draft = reader->draft;
    if (draft->intervals.count == reader->first_interval)
        return;
    const model_interval *intervals = draft->intervals.data;
    g_auto(row_set) functions = KEYED_ROWS(function_activity, function, &draft->index->spent);
    EACH_OWN_SAMPLE(sample, reader) {
        uint64_t left[CLOCKS] = {sample->raw[WALL], sample->raw[CPU]}, end_ns = sample->end_ns;
        for (uint32_t i = interval_before(reader, end_ns); limits_fit(draft->index); i--) {
            uint64_t start_ns = MIN(intervals[i].start_ns, end_ns);
            bool is_last = i == reader->first_interval || start_ns <= sample->start_ns;
            double part =
                is_last ? 1 : (double)(end_ns - start_ns) / (double)(end_ns - sample->start_ns);
            uint64_t piece[CLOCKS];
            for (int clock = 0; clock < CLOCKS; clock++)
                left[clock] -= piece[clock] = part_of(left[clock], part);
            add_piece(draft, &functions, i, tree_at(&draft->tree, sample->node), piece);
            if (is_last)
                break;
            end_ns = start_ns;
        }
    }
}
