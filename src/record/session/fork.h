/* The list of all recordings, which exists so that each can be carried through fork. */
#ifndef VMSCOPE_RECORD_SESSION_FORK_H
#define VMSCOPE_RECORD_SESSION_FORK_H

#include "record/recording.h"

void vms__recordings_add(vms_recording *recording);
void vms__recordings_remove(vms_recording *recording);

#endif
