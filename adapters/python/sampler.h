/* Samples every thread from the recorder's service thread. These are the host's callbacks. */
#ifndef VMSCOPE_PYTHON_SAMPLER_H
#define VMSCOPE_PYTHON_SAMPLER_H

#include "cpython.h"

void sampler_tick(void *context, vms_thread *probe, vms_duration elapsed);
void sampler_on_pause(void *context, bool paused);

#endif
