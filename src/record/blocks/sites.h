/* Finds the entry that a block is counted in, where the VM has not located it. The entries are in a
 * thread's `samples`, which any holder of its lock may add to. For a call that is inside the gate.
 * The result is NULL if the place is not recorded. */
#ifndef VMSCOPE_RECORD_BLOCKS_SITES_H
#define VMSCOPE_RECORD_BLOCKS_SITES_H

#include "record/thread.h"

vms__detail *vms__site_by_walk(vms_thread *thread, const vms_block *block);

/* For an OS thread that the VM does not know. All such share `*thread`. */
vms__detail *vms__site_of_outsider(vms_recording *recording, const vms_block *block,
                                   vms_thread **thread);

/* Ends that thread, once the gate is closed. */
void vms__outsiders_stop(vms_recording *recording);

#endif
