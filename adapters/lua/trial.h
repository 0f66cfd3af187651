/* What the adapter finds out about this build of Lua, by running a little code in a private state
 * and comparing what it reads with what the public API says. */
#ifndef VML_TRIAL_H
#define VML_TRIAL_H

#include "origin.h"

typedef struct vml_build_facts {
    bool direct; /* layout.h is right, and VMSCOPE_LUA_PUBLIC_API is not set. */
    size_t coroutine_bytes;
    size_t proto_bytes; /* 0 unless `direct`. */
    vml_origins origins;
} vml_build_facts;

extern vml_build_facts vml_facts;

/* Fills vml_facts, the first time. */
void vml_trial_run(void);

#endif
