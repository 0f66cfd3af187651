/* Gives JIT events their call path. A path costs several times as much as the event, and a program
 * that troubles the compiler has 100,000 events a second, so paths are rationed. */
#ifndef VMJ_PLACES_H
#define VMJ_PLACES_H

#include <vmscope/jit.h>

void vmj_places_start(void);

/* Whether the ration allows one more path. If so, it is spent. */
bool vmj_places_allow(void);

/* Records `event` under the running call path, or else under its function alone. */
void vmj_places_report(vms_jit_event *event, bool with_path);

/* Tells the reader how many events had no path. */
void vmj_places_settle(void);

#endif
