/* While the recording is paused the session rests: the call and allocation hooks are off. */
#ifndef VMSCOPE_PYTHON_PAUSES_H
#define VMSCOPE_PYTHON_PAUSES_H

#include "cpython.h"

/* These need the global lock. The first comes when the hooks have been put in, but for those of
 * allocations if the session `rests`. */
void pauses_start(bool rests);
vms_status pauses_pause(void);
vms_status pauses_resume(void);

/* For the recorder's own threads: has the session rest or wake soon, if it should. */
void pauses_announce(void);

/* The first comes before any hook is taken out for good. The second comes once the recording has
 * stopped, when Python may be about to end. */
void pauses_stop(void);
void pauses_end(void);

#endif
