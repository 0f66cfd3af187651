/* The outlet of an attached process: a pipe to the command, which alone can reach the profile. */
#ifndef VMSCOPE_RECORD_OUTPUT_RELAY_H
#define VMSCOPE_RECORD_OUTPUT_RELAY_H

#include "os/file.h"
#include "record/output/outlet.h"

/* The pipe stays the caller's, who may close it at any time that the outlet is not writing. */
vms_status vms__relay_open(const vms__file *pipe, const char *profile, vms__outlet **outlet);

void vms__relay_say_ready(vms__file *pipe);
void vms__relay_refuse(vms__file *pipe, const char *reason);

#endif
