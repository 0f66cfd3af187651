/* The callbacks of the recorder's sampler. They change nothing in a state that is recorded. */
#ifndef VMJ_SAMPLER_H
#define VMJ_SAMPLER_H

#include <vmscope/leases.h>
#include <vmscope/walks.h>

/* For all namers. */
extern const vms_lessee vmj_lessee;

/* These bracket the time during which the recorder may call the two below. */
void vmj_sampler_open(void);
void vmj_sampler_close(void);

/* The frames are vmj_frame. */
bool vmj_sampler_walk(void *context, vms_thread *thread, vms_walk *walk);
bool vmj_sampler_name(void *context, vms_thread *thread, vms_naming *naming);

#endif
