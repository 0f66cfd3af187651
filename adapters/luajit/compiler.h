/* Traces that are compiled, aborted, blacklisted and flushed. */
#ifndef VMJ_COMPILER_H
#define VMJ_COMPILER_H

#include "states.h"

#include <lua.h>
#include <stdbool.h>
#include <vmscope/map.h>
#include <vmscope/names.h>

typedef struct vmj_compiler {
    /* The trace that is being recorded. */
    struct {
        vms_fn fn; /* 0 if there is none. */
        uint32_t line;
        uint64_t start_ns;
        const vmj_instruction *root; /* Its first instruction, unless it continues another trace. */
        unsigned root_op;
    } attempt;
    vms_label last_abort_reason;
    vms_map abort_reasons;  /* From an error and its detail to a label. */
    vms_map stitch_reasons; /* From a C function to a label. */
} vmj_compiler;

void vmj_compiler_start(vmj_state *state);
void vmj_compiler_stop(vmj_state *state);

/* Records a "trace" event, whose arguments are on the stack. True for the start of a trace. */
bool vmj_compiler_event(vmj_state *state, lua_State *L);

/* Drops the trace that is being recorded, whose end will not be seen. */
void vmj_compiler_missed_events(vmj_state *state);

#endif
