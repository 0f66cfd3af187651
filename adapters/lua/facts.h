/* What the adapter knows about this build of Lua. trial.c fills it in before the first state is
 * recorded, and it never changes afterwards. */
#ifndef VML_FACTS_H
#define VML_FACTS_H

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

#endif
