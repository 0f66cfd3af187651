/* Lua's frames and their functions, from its structs or else from its public API.
 *
 * vml_state.functions caches ids. Where the structs are read, its key is a prototype or a C
 * function, and the allocator removes prototypes as they are freed. */
#ifndef VML_FRAMES_H
#define VML_FRAMES_H

#include "state.h"

typedef struct vml_frame {
    lua_State *L;
    uintptr_t token; /* 0 past the outermost frame. */
    int level;
} vml_frame;

/* Whether Lua's API may be used. It may not in the allocator, which needs the structs instead. */
typedef enum vml_context { VML_IN_ALLOCATOR, VML_IN_HOOK } vml_context;

/* True for a tail call too. 5.1 has the same number for a tail call's extra return. */
static inline bool vml_is_call(const lua_Debug *event) {
    return event->event == LUA_HOOKCALL || (LUA_VERSION_NUM > 501 && event->event > LUA_HOOKCOUNT);
}

vml_frame vml_innermost(const vml_state *state, lua_State *L);
vml_frame vml_caller(const vml_state *state, vml_frame frame);

/* A frame's function, or 0 for one that profiles leave out. */
vms_fn vml_frame_fn(vml_state *state, vml_frame frame, vml_context context);

/* The same for a Lua function that has no frame. It needs the structs. */
vms_fn vml_script_value_fn(vml_state *state, const vm_value *function);

/* Leaves this frame's function out of the profile from now on. */
void vml_frame_hide(vml_state *state, vml_frame frame);

bool vml_frame_is_script(const vml_state *state, vml_frame frame);

/* Fills state->locations with the stack from `frame` outwards, through the coroutines that resumed
 * it, and gives its depth. It starts at locations[1], which leaves room for a phase. */
size_t vml_frames_capture(vml_state *state, vml_frame frame, size_t limit, vml_context context);

/* Puts `fn` inside the `depth` frames that were captured, and gives the new depth. */
size_t vml_frames_prepend(vml_state *state, size_t depth, vms_fn fn);

/* For the allocator: a prototype is about to be freed. */
void vml_frames_forget(vml_state *state, const vm_proto *proto);

#endif
