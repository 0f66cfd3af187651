/* Gives JIT events to the recorder. A program that troubles the compiler has 200,000 a second, so
 * two things are rationed: call paths, and reporting each event by itself. */
#ifndef VMJ_PLACES_H
#define VMJ_PLACES_H

#include "states.h"

#include "layout.h"

#include <vmscope/jit.h>

enum { VMJ_TALLY_BITS = 11 };

typedef struct vmj_tally {
    vms_fn fn, cause_fn;
    uint32_t line, cause_line;
    vms_label reason;
    uint32_t kind : 4, count : 28; /* A count of 0 marks a free entry. */
    uint64_t time_ns;
} vmj_tally;

typedef struct vmj_places {
    uint64_t started_ns, paths_spent, reports_spent, paths_missing;
    vmj_tally tallies[1 << VMJ_TALLY_BITS];
} vmj_places;

typedef enum vmj_ration {
    VMJ_WITH_PATH, /* Under the running call path. */
    VMJ_AT_ONCE,   /* Under its function alone. */
    VMJ_HELD_BACK /* Under its function alone, and added up with its like until vmj_places_flush. */
} vmj_ration;

void vmj_places_start(vmj_state *state);

/* The best way of reporting that the rations allow for one more event. The call spends it. */
vmj_ration vmj_places_allow(vmj_state *state);

/* Gives the call path of `running` to vms_locate, with no ration. */
void vmj_places_locate(vmj_state *state, const vmj_coroutine *running);

void vmj_places_report(vmj_state *state, vms_jit_event *event, vmj_ration ration);

/* Reports what is held back, and how many events had no path. */
void vmj_places_settle(vmj_state *state);

#endif
