/* Gives JIT events to the recorder. A program that troubles the compiler has 200,000 a second, so
 * two things are rationed: call paths, and reporting each event by itself. */
#ifndef VMJ_PLACES_H
#define VMJ_PLACES_H

#include "layout.h"

#include <vmscope/jit.h>

typedef enum vmj_ration {
    VMJ_WITH_PATH, /* Under the running call path. */
    VMJ_AT_ONCE,   /* Under its function alone. */
    VMJ_HELD_BACK  /* The same, but added up with its like until vmj_places_settle. */
} vmj_ration;

void vmj_places_start(void);

/* The most that is left for one more event. It is spent. */
vmj_ration vmj_places_allow(void);

/* Gives the call path of `running` to vms_locate, with no ration. */
void vmj_places_locate(const vmj_coroutine *running);

void vmj_places_report(vms_jit_event *event, vmj_ration ration);

/* Reports what is held back, and how many events had no path. */
void vmj_places_settle(void);

#endif
