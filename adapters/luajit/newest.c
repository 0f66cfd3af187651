#include "newest.h"

#include "objects.h"
#include "trail.h"

void vmj_newest_report_slowly(vmj_state *state) {
    vmj_block_type type = vmj_block_classify(state->heap.newest.block, state->heap.newest.size,
                                             state->heap.newest.resized);
    if (!(state->features & VMS_RECORD_NATIVE))
        vmj_trail_locate(state);
    vms_alloc(state->thread, (uintptr_t)state->heap.newest.block, state->heap.newest.size,
              type.label, state->heap.newest.line, type.flags);
    state->heap.newest.block = NULL;
}
