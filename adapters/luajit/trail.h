/* The call path of the last allocation. The next one shares most of it, so only the frames that
 * differ are read, named and given to the recorder. For the state's thread. */
#ifndef VMJ_TRAIL_H
#define VMJ_TRAIL_H

#include "stack.h"
#include "states.h"

#include <stdint.h>
#include <vmscope/samples.h>

/* A frame that is in a coroutine's stack, and not only in a snapshot. */
typedef struct vmj_trail_mark {
    vmj_value stamp;
    uint32_t slot;
    uint32_t located; /* The number of locations from the outermost to its own. */
} vmj_trail_mark;

typedef struct vmj_trail_member {
    const vmj_coroutine *coroutine;
    uint32_t first, end; /* Its marks. */
} vmj_trail_member;

typedef struct vmj_trail {
    vmj_trail_member members[VMJ_MAX_NESTING];
    uint32_t member_count;
    vmj_trail_mark marks[VMJ_MAX_FRAMES]; /* Outermost first. */
    /* They fill the end of the array, so the outer ones stay in place. */
    vms_location locations[VMJ_MAX_FRAMES + 1];
    uint32_t depth, kept;
    uint32_t middle_turn;
} vmj_trail;

/* Reads where the VM is, from inside its allocator. Gives the innermost line, or 0. */
uint32_t vmj_trail_read(vmj_state *state);

/* Tells the recorder that its next event happens at the place that was read last. Call it once
 * after each read. */
void vmj_trail_locate(vmj_state *state);

/* Call it when the recorder is given another place, and before functions can be freed. */
void vmj_trail_forget(vmj_state *state);

#endif
