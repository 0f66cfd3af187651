/* What an exit from a trace means: which guard failed, and what had to be restored. */
#ifndef VMJ_GUARDS_H
#define VMJ_GUARDS_H

#include "state.h"

#include "snapshots.h"

void vmj_guards_start(void);

/* Sets the event's function, line and reason. */
void vmj_guard_explain(vmj_state *state, const vmj_trace *trace, const vmj_exit *exit,
                       vms_jit_event *event);

vmj_restored vmj_guard_restored(const vmj_trace *trace, const vmj_exit *exit);

#endif
