/* Only its owner can replace a thread's own tree, because probes use nodes without a lock. So under
 * rotation, sampled stacks go into a second tree that no probe sees, and each stream begins with a
 * new one. That annex is a vms_thread on no roster, and its lock comes after its thread's. */
#ifndef VMSCOPE_RECORD_SAMPLING_ANNEX_H
#define VMSCOPE_RECORD_SAMPLING_ANNEX_H

#include "record/thread.h"

bool vms__uses_annexes(const vms_recording *recording);

/* Sets `*spot` to that of `stack` on the thread's node `base`. False if the thread's own tree must
 * be used. Needs the roster and the thread's lock. */
bool vms__annex_follow(vms_thread *thread, const vms__node *base, const vms_location *stack,
                       size_t depth, vms__spot *spot);

/* Replaces the annex with one that has only the paths that are still in use. Needs the writer's
 * lock and the roster. */
void vms__annex_renew(vms_thread *thread);

/* Frees an annex, or NULL, and gives its nodes and places back to the recording's allowance. */
void vms__annex_drop(vms_thread *annex);

/* For a node or a place of a thread, or of an annex. */
static inline uint64_t vms__id_in_file(const vms_thread *thread, uint32_t id) {
    return id && thread->is_annex ? VMS__SECOND_IDS + id : vms__own_id(thread, id);
}

#endif
