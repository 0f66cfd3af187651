/* Stands between Lua and its allocator for as long as a state is recorded. */
#ifndef VML_ALLOCATOR_H
#define VML_ALLOCATOR_H

#include "state.h"

/* A lua_Alloc whose data is a vml_state. */
void *vml_allocate(void *state, void *block, size_t old_bytes, size_t bytes);

/* Starts reporting allocations, if `recording` wants them. */
void vml_allocator_start(vml_state *state, const vms_recording *recording);

bool vml_allocator_knows_types(void);

#endif
