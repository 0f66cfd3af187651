/* What the adapter finds out about this build of Lua, by running a little code in a private state
 * and comparing what it reads with what the public API says. */
#ifndef VML_TRIAL_H
#define VML_TRIAL_H

#include "origin.h"

typedef struct vml_build_facts {
    bool direct; /* layout.h is right, and VMSCOPE_LUA_PUBLIC_API is not set. */
    size_t coroutine_bytes;
    size_t proto_bytes; /* 0 unless `direct`. */
    /* A state begins as one block, which holds its main thread and its vm_global. */
    size_t first_block_bytes;
    ptrdiff_t main_to_global;
    vml_origins origins;
} vml_build_facts;

extern vml_build_facts vml_facts;

static inline lua_State *vml_main_of(const vm_global *global) {
    return (lua_State *)((uintptr_t)global - (uintptr_t)vml_facts.main_to_global);
}

/* Fills vml_facts, the first time. */
void vml_trial_run(void);

#endif
