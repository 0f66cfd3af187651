/* Turns the walker's frames into functions, lines and tiers, with those that were inlined. */
#ifndef VMH_NAMER_H
#define VMH_NAMER_H

#include "threads.h"

/* As vms_host.name_stack. */
bool namer_name_sample(void *context, vms_thread *thread, vms_naming *naming);

/* Tells the recorder where the calling thread is, for its next event. Gives the line. Only for a
 * callback of the VM. */
uint32_t namer_locate(jvm_thread *thread, bool is_at_monitor);

void namer_stop(void);

#endif
