/* Samples say where time went, and a thread's clocks say how much there was. So each sample first
 * gets the weight that is fair on average, and before an update all are scaled to fit the clocks.
 * Giving a sample the time since the one before would favour whatever follows a gap. */
#ifndef VMSCOPE_RECORD_SAMPLING_WEIGHING_H
#define VMSCOPE_RECORD_SAMPLING_WEIGHING_H

#include "record/thread.h"

/* Needs the roster. Threads must have been settled, and their samples named. */
void vms__weigh_all(vms_recording *recording, bool is_last);

#endif
