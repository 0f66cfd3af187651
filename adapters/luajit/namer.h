/* Turns frames into the profile's function ids. */
#ifndef VMJ_NAMER_H
#define VMJ_NAMER_H

#include "scripts.h"
#include "stack.h"

#include <vmscope/samples.h>

/* One thread at a time. Two namers give the same function the same id. */
typedef struct vmj_namer {
    vms_map ids;
    vml_scripts scripts;
    uint64_t swept_in_term;
    const vms_lessee *lessee;
    lua_State *state; /* Set during vmj_name_callee. */
    lua_Debug *call;
} vmj_namer;

/* The lessee must call vmj_namers_begin_term. With NULL, ids last for good. */
void vmj_namer_open(vmj_namer *namer, const vms_lessee *lessee);
void vmj_namer_close(vmj_namer *namer);

/* For each rotation. The writer cannot reach a namer that a state's thread uses. So a namer renews
 * an id when it next uses it, and names the function anew if the id may have lapsed by then. */
void vmj_namers_begin_term(void);

/* Forgets the code that has been freed, and renews the ids of the rest. */
void vmj_namer_renew(vmj_namer *namer);

/* Leaves one of the adapter's own C functions out of every profile. There is room for eight. */
void vmj_namer_hide(lua_CFunction function);

/* For the end of a recording, after which libraries may come and go. */
void vmj_namer_forget_symbols(void);

/* The frame's objects need not be alive. 0 for the profiler's own functions. */
vms_fn vmj_name(vmj_namer *namer, const vmj_frame *frame);

/* As vmj_name, from a call hook, where the call can name a function that has no source. */
vms_fn vmj_name_callee(vmj_namer *namer, const vmj_frame *frame, lua_State *L, lua_Debug *call);

/* The location's function is 0 for a frame that the profile leaves out. */
vms_location vmj_name_frame(vmj_namer *namer, const vmj_frame *frame);

/* Fills `locations` with those that are not left out, and gives their number. */
size_t vmj_name_frames(vmj_namer *namer, const vmj_frame *frames, size_t count,
                       vms_location *locations);

/* Gives functions that have no source the names under which modules export them. */
void vmj_name_exports(vmj_namer *namer, lua_State *L);

#endif
