/* Measures what the VM's hooks cost, all through the run, because a machine changes speed. */
#ifndef VMSCOPE_RECORD_TREE_CALIBRATE_H
#define VMSCOPE_RECORD_TREE_CALIBRATE_H

#include "record/recording.h"

/* For a host with no loop of its own: measures the probes alone, if that is due. Any thread. */
void vms__calibrate_probes(vms_recording *recording);

/* Sets each cost that was measured since the last call to its mean, plus one. */
void vms__calibration_take(vms__calibration *calibration, uint64_t costs_ps[VMS__COST_KINDS]);

void vms__calibration_free(vms__calibration *calibration);

#endif
