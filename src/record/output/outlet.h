/* An outlet is where a sink's chunks go: a file, or the pipe to `vmscope attach`. Every function is
 * called under the writer's lock, and as a rule on the writer thread, so it may be slow. */
#ifndef VMSCOPE_RECORD_OUTPUT_OUTLET_H
#define VMSCOPE_RECORD_OUTPUT_OUTLET_H

#include <vmscope/base.h>

typedef struct vms__outlet vms__outlet;

typedef struct vms__outlet_kind {
    /* Bracket a stream. A forked child begins another, on one of the program's threads. */
    void (*begin)(vms__outlet *outlet);
    void (*end)(vms__outlet *outlet);
    /* `*written` may be above 0 after a failure. */
    vms_status (*write)(vms__outlet *outlet, const void *bytes, size_t size, size_t *written);
    /* Makes a new profile at `path` of all that was written. */
    vms_status (*copy)(vms__outlet *outlet, const char *path);
    void (*close)(vms__outlet *outlet);
} vms__outlet_kind;

/* The first member of each kind's own struct. */
struct vms__outlet {
    const vms__outlet_kind *kind;
    const char *path; /* Absolute. Ring files go beside it. */
    bool is_spool;    /* The command is to empty it as it fills. */
};

#endif
