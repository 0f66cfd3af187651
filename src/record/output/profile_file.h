/* The outlet that appends to a profile on disk, or to a pipe. */
#ifndef VMSCOPE_RECORD_OUTPUT_PROFILE_FILE_H
#define VMSCOPE_RECORD_OUTPUT_PROFILE_FILE_H

#include "record/output/outlet.h"

/* Makes a new profile for `*run_id`. With `append` it joins the one that is there, and gives that
 * one's run. */
vms_status vms__profile_file_create(const char *path, bool append, uint64_t *run_id,
                                    vms__outlet **outlet);

/* Joins the profile that `vmscope run` made. VMS_OFF if that run's file is gone. */
vms_status vms__profile_file_join(const char *path, uint64_t run_id, vms__outlet **outlet);

#endif
