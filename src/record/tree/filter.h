/* The entry filter: the `only` and `skip` patterns, and then the VM's own rules. */
#ifndef VMSCOPE_RECORD_TREE_FILTER_H
#define VMSCOPE_RECORD_TREE_FILTER_H

#include "os/file.h"
#include "record/options.h"

/* Any thread may ask. The tables have an entry for each function. */
typedef struct vms__filter {
    const vms_options *options; /* NULL when everything is recorded. */
    /* The result of the patterns: the function's revision shifted left by 2, plus 2, plus 1 for a
     * match. */
    uint32_t *matches;
    uint8_t *verdicts; /* The static rule's verdict, plus 1. */
    vms__file log;
} vms__filter;

/* `filter` starts as all zero, and keeps `options`. */
vms_status vms__filter_open(vms__filter *filter, const vms_options *options, bool shares_log);
void vms__filter_free(vms__filter *filter);

/* Without a `thread`, this is not an entry, so the dynamic rule is not asked. */
bool vms__filter_accepts(vms__filter *filter, vms_thread *thread, vms_fn fn);

#endif
