/* Where a stream's chunks go: the profile's file, or memory until there is one. */
#ifndef VMSCOPE_RECORD_OUTPUT_SINK_H
#define VMSCOPE_RECORD_OUTPUT_SINK_H

#include <vmscope/base.h>

#include "format/encode.h"
#include "os/file.h"

/* All zero keeps everything in memory. */
typedef struct vms__sink {
    vms__encoder encoder; /* Its finished chunks are those that have not been written. */
    vms__file file;
    uint64_t run_id;
    uint64_t memory_limit; /* For a sink with no file, on top of the usual backlog. */
    uint32_t drops; /* Of the backlog. Ids that were defined before the last need defining again. */
    bool lost_data;
    int error; /* Of the last attempt to write. */
    bool complained;
} vms__sink;

/* Makes a new profile, or with `append` joins the one that is there. */
vms_status vms__sink_create(vms__sink *sink, const char *path, bool append);

/* Joins the profile that `vmscope run` made. VMS_OFF if that run's file is gone. */
vms_status vms__sink_join(vms__sink *sink, const char *path, uint64_t run_id);

/* Writes the finished chunks. What cannot be written is kept for the next try, up to a limit. */
vms_status vms__sink_write(vms__sink *sink);

/* Copies the file to a new profile at `path`. */
vms_status vms__sink_copy(vms__sink *sink, const char *path);

/* Writing marks the file as in use, so that no other run replaces it. This takes the mark off. */
void vms__sink_end_use(vms__sink *sink);

void vms__sink_free(vms__sink *sink);

#endif
