/* Gives JIT events to the recorder. A program that troubles the compiler has 200,000 a second, so
 * two things are rationed: call paths, and reporting each event by itself. */
#ifndef VMJ_PLACES_H
#define VMJ_PLACES_H

#include "state.h"

typedef enum vmj_ration {
    VMJ_WITH_PATH, /* Under the running call path. */
    VMJ_AT_ONCE,   /* Under its function alone. */
    VMJ_HELD_BACK  /* Under its function alone, and added up with its like until
                      vmj_places_report_held. */
} vmj_ration;

void vmj_places_start(vmj_state *state);

/* The best way of reporting that the rations allow for one more event. The call spends it. */
vmj_ration vmj_places_allow(vmj_state *state);

/* Gives the call path of `running` to vms_locate, with no ration. */
void vmj_places_locate(vmj_state *state, const vmj_coroutine *running);

void vmj_places_report(vmj_state *state, vms_jit_event *event, vmj_ration ration);

/* Reports what is held back, and how many events had no path. */
void vmj_places_report_held(vmj_state *state);

#endif
