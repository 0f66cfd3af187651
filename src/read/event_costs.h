/* The measured cost of one event of each kind, as it changes from interval to interval. */
#ifndef VMSCOPE_READ_EVENT_COSTS_H
#define VMSCOPE_READ_EVENT_COSTS_H

#include <vmscope/vmscope.h>

#include "read/streams.h"

enum { COST_KINDS = VMS_COST_ALLOCATION + 1 };

typedef struct event_costs {
    uint64_t ps[COST_KINDS]; /* By vms_cost. 0 for a kind that was never measured. */
} event_costs;

/* The first measurement of each kind, which also stands for the intervals before it. */
event_costs costs_at_start(const file_stream *stream);

/* Updates `costs` with those that a row of an interval chunk gives. */
void costs_follow_interval(event_costs *costs, vms__span row);

/* The cost for a row of metrics or details, which a compacted row may change. `running` starts
 * each chunk as a copy of the interval's costs, and must see every row. */
static inline uint64_t take_cost(vms__span *row, event_costs *running, vms_cost kind) {
    return running->ps[kind] += vms__unzigzag(vms__take_number(row));
}

#endif
