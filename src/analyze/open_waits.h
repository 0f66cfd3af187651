/* The waits that threads were still in when their recording ended, or was last brought up to date.
 */
#ifndef VMSCOPE_ANALYZE_OPEN_WAITS_H
#define VMSCOPE_ANALYZE_OPEN_WAITS_H

#include "read/model.h"

typedef struct open_wait {
    uint32_t thread;
    uint32_t frame;
    vms_state state; /* VMS_STATE_LOCK or VMS_STATE_BLOCKED. */
    uint64_t start_ns;
    uint64_t ns; /* Its length so far. */
    /* The thread never got past the wait. If this is false, the program began to shut down just
     * after the wait was last seen, so either the wait ended or an interrupt broke it off. */
    bool is_unfinished;
} open_wait;

/* A new array of open_wait, with the longest first. Waits of under a second are left out. */
GArray *open_waits_of(const model *profile);

#endif
