/* The signal that pauses and resumes. It flips a switch that all processes of a run share, and each
 * of them follows that switch. So a worker needs no handler, and need not be known to the sender.
 */
#ifndef VMSCOPE_RECORD_SESSION_PAUSE_SIGNAL_H
#define VMSCOPE_RECORD_SESSION_PAUSE_SIGNAL_H

#include "record/recording.h"

/* Before the first probe. A process that starts late begins in the state that the run is in. */
void vms__pause_signal_start(vms_recording *recording);

/* Pauses or resumes if the switch has moved. Returns the time by which to call it again. For one
 * thread at a time. */
uint64_t vms__pause_signal_follow(vms_recording *recording);

void vms__pause_signal_stop(vms_recording *recording);

#endif
