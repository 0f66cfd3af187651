/* Accounts for the CPU time that no thread of the VM used: the recorder's own, and that of threads
 * which the VM does not know. Everything here needs the roster. */
#ifndef VMSCOPE_RECORD_SAMPLING_CPU_SPLIT_H
#define VMSCOPE_RECORD_SAMPLING_CPU_SPLIT_H

#include "record/recording.h"

void vms__cpu_split_start(vms_recording *recording);

/* Counts the time since the last call, unless the recording is paused. Call it just before threads
 * are settled, so that none of their time is taken for another's. */
void vms__cpu_split_settle(vms_recording *recording);

/* Gives both figures since the last call. */
void vms__cpu_split_take(vms_recording *recording, uint64_t *profiler_ns, uint64_t *other_ns);

#endif
