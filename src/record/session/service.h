/* The recorder's one thread. It ticks, updates the file, and acts on the `signal` option. */
#ifndef VMSCOPE_RECORD_SESSION_SERVICE_H
#define VMSCOPE_RECORD_SESSION_SERVICE_H

#include "record/recording.h"

/* Both need the control lock, and do nothing the second time. */
void vms__service_start(vms_recording *recording);
void vms__service_stop(vms_recording *recording);

/* Takes over the signal of the `signal` option, or gives it back. */
void vms__service_handle_signal(vms_recording *recording, bool handle);

#endif
