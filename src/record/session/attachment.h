/* The recorder's side of `vmscope attach`. A process has one attachment at most. */
#ifndef VMSCOPE_RECORD_SESSION_ATTACHMENT_H
#define VMSCOPE_RECORD_SESSION_ATTACHMENT_H

#include "record/recording.h"

/* Gives the recording the command's options and its outlet. These three need the control lock. */
vms_status vms__attachment_join(vms_recording *recording);

/* Call it after each vms__attachment_join, with the result of starting. */
void vms__attachment_started(vms_status status);

/* Call it when the attachment's recording has stopped. */
void vms__attachment_end(void);

/* For the writer. Has the adapter stop if the command has gone. Returns when to look again. */
uint64_t vms__attachment_follow(vms_recording *recording);

#endif
