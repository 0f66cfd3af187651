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

/* Takes on the costs that a whole interval row gives. */
void costs_follow_interval(event_costs *costs, vms__span row);

/* Takes a row's own cost for a kind, which only a compacted row has, or else gives the current. */
static inline uint64_t take_cost(vms__span *row, const event_costs *costs, vms_cost kind) {
    uint64_t ps = take_optional(row);
    return ps == UINT64_MAX ? costs->ps[kind] : ps;
}

#endif
