/* What a rotation gives back of the memory that names take, and the paths that hold them. */
#ifndef VMSCOPE_RECORD_OUTPUT_LAPSE_H
#define VMSCOPE_RECORD_OUTPUT_LAPSE_H

#include "record/thread.h"

/* False if the recording names functions in more places than its trees and their details. Each
 * stream must then define every function, and none can lapse. */
bool vms__knows_names_in_use(const vms_recording *recording);

bool vms__may_lapse_names(const vms_recording *recording);

/* Renews the leased ids that the VM or the recording still refers to, and lets the others lapse.
 * It is for the moment between two streams, and needs the writer's lock and the roster. */
void vms__lapse_names(vms_recording *recording);

#endif
