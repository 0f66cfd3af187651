/* An update that only says that a process went on as it was would be most of an idle one's profile.
 * Leaving it out loses nothing, since the next update covers its time. */
#ifndef VMSCOPE_RECORD_OUTPUT_SILENCE_H
#define VMSCOPE_RECORD_OUTPUT_SILENCE_H

#include "record/thread.h"

/* True if the periodic update may wait: the process has hardly run, and has had no event, no new
 * call path and no change of wait. A process that is killed then lacks only some seconds of that.
 */
bool vms__may_stay_silent(vms_recording *recording);

/* Needs the writer's lock. */
bool vms__has_unwritten_details(const vms__details *table);

#endif
