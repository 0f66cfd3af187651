/* Finds the detail that a block is counted in, where the VM has not located the block. These
 * details are in a thread's `samples`, which any holder of its lock may add to. Call these inside
 * the gate. The result is NULL if the place is not recorded. */
#ifndef VMSCOPE_RECORD_BLOCKS_SITES_H
#define VMSCOPE_RECORD_BLOCKS_SITES_H

#include "record/thread.h"

vms__detail *vms__site_by_walk(vms_thread *thread, const vms_block *block);

/* For an OS thread that the VM does not know. All such threads share one vms_thread, which this
 * gives in `*thread`. */
vms__detail *vms__site_of_outsider(vms_recording *recording, const vms_block *block,
                                   vms_thread **thread);

/* Ends that shared thread. The gate must be closed. */
void vms__outsiders_stop(vms_recording *recording);

#endif
