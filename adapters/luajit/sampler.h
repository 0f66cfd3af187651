/* Samples the state's stack on its thread's CPU clock, and leaves compiled code as it is. */
#ifndef VMJ_SAMPLER_H
#define VMJ_SAMPLER_H

#include <vmscope/samples.h>

/* These bracket the time during which the recorder may tick. */
void vmj_sampler_open(void);
void vmj_sampler_close(void);

void vmj_sampler_start(void);
void vmj_sampler_stop(void);

/* For the recorder's on_tick. */
void vmj_sampler_tick(vms_thread *thread, vms_duration elapsed);

/* Gives the recorder the samples that are waiting for the next tick. */
void vmj_sampler_settle(void);

#endif
