/* Each run of a region is an instance, which follows the region's frame into saved stacks and back,
 * and into the tasks that are made inside it. Whatever takes a thread is owner only. */
#ifndef VMSCOPE_RECORD_TASKS_REGIONS_H
#define VMSCOPE_RECORD_TASKS_REGIONS_H

#include "record/thread.h"

/* Both take NULL. Any thread. */
vms__instance *vms__instance_hold(vms__instance *instance);
void vms__instance_release(vms__instance *instance);

/* For a region whose frame has just been pushed. */
void vms__region_begin(vms_thread *thread, vms_fn region, uint64_t start_ns);
void vms__region_restore(vms_thread *thread, vms__open_region saved);

/* Ends the instance of this frame, even one that was inherited. */
void vms__region_end(vms_thread *thread, const vms__frame *frame);

/* Before the frames above `keep` are popped. Those that are only `suspended` go on, unless nothing
 * has saved them. */
void vms__regions_pop(vms_thread *thread, const vms__frame *keep, bool suspended);

/* Makes `into` the thread's regions above `keep`. */
void vms__regions_save(vms_thread *thread, const vms__frame *keep, vms__open_regions *into);

bool vms__region_is_open(const vms_thread *thread, const vms__instance *instance);

/* Drops the references, and keeps the room. Any thread. */
void vms__regions_clear(vms__open_regions *regions);

/* These need the lock of tasks. */
void vms__instance_add_wait(vms__instance *instance, vms__await_sum wait);
void vms__slowest_report(vms_recording *recording);
void vms__slowest_forget(vms__tasks *tasks);

#endif
