/* Holds a stream's chunks until an outlet has taken them. */
#ifndef VMSCOPE_RECORD_OUTPUT_SINK_H
#define VMSCOPE_RECORD_OUTPUT_SINK_H

#include <vmscope/base.h>

#include "format/encode.h"
#include "record/output/outlet.h"

/* All zero keeps everything in memory. */
typedef struct vms__sink {
    vms__encoder encoder; /* Its finished chunks are those that have not been written. */
    vms__outlet *outlet;
    uint64_t run_id;
    uint64_t memory_limit; /* For a sink with no outlet, on top of the usual backlog. */
    /* Counts each dropped backlog and each rotation. After either, ids must be defined again. */
    uint32_t drops;
    bool lost_data;
    bool complained;
} vms__sink;

/* Bracket a stream. In between, no other run replaces the profile. */
void vms__sink_begin(vms__sink *sink);
void vms__sink_end(vms__sink *sink);

/* Writes the finished chunks. What cannot be written is kept for the next try, up to a limit. */
vms_status vms__sink_write(vms__sink *sink);

/* Makes a new profile at `path` of all so far. A sink with no outlet goes on writing to it. */
vms_status vms__sink_save(vms__sink *sink, const char *path);

void vms__sink_free(vms__sink *sink);

#endif
