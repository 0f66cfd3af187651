#include "read/event_costs.h"

enum { FIELDS_BEFORE_COSTS = 7 };

void costs_follow_interval(event_costs *costs, vms__span row) {
    for (int field = 0; field < FIELDS_BEFORE_COSTS; field++)
        vms__take_number(&row);
    for (int kind = 0; kind < COST_KINDS; kind++) {
        uint64_t ps = take_optional(&row);
        if (ps != UINT64_MAX)
            costs->ps[kind] = ps;
    }
}

event_costs costs_at_start(const file_stream *stream) {
    event_costs first = {0}, latest = {0};
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks) {
        if (chunk->header.type != VMS__CHUNK_INTERVAL)
            continue;
        for (vms__span payload = chunk->payload, row; vms__take_row(&payload, &row);) {
            costs_follow_interval(&latest, row);
            for (int kind = 0; kind < COST_KINDS; kind++)
                if (!first.ps[kind])
                    first.ps[kind] = latest.ps[kind];
        }
    }
    return first;
}
