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

static inline int vml_mask_of(const lua_Debug *event) {
    int kind = vml_is_call(event) ? LUA_HOOKCALL : event->event;
    return kind > LUA_HOOKCOUNT ? LUA_MASKRET : 1 << kind;
}

vml_frame vml_innermost(const vml_state *state, lua_State *L);
vml_frame vml_caller(const vml_state *state, vml_frame frame);

/* A frame's function, or 0 for one that profiles leave out. */
vms_fn vml_frame_fn(vml_state *state, vml_frame frame, vml_context context);

/* A frame's function, with its line. */
vms_location vml_frame_location(vml_state *state, vml_frame frame, vml_context context);

/* The line of the instruction before `pc`. */
uint32_t vml_cached_line(vml_state *state, const vm_proto *proto, const vm_instruction *pc);

/* Leaves this frame's function out of the profile from now on. */
void vml_frame_hide(vml_state *state, vml_frame frame);

bool vml_frame_is_script(const vml_state *state, vml_frame frame);

/* Fills state->locations with the stack from `frame` outwards, through the coroutines that resumed
 * it, and gives its depth. After `limit` frames, (truncated) stands for the rest. */
size_t vml_frames_capture(vml_state *state, vml_frame frame, size_t limit, vml_context context);

/* As vml_frames_capture, for the frames of a suspended coroutine alone. It uses Lua's API. */
size_t vml_frames_capture_suspended(vml_state *state, lua_State *L, size_t limit);

/* The outermost function of a coroutine, which need not have started; or 0. */
vms_fn vml_frames_entry(vml_state *state, lua_State *L);

/* Makes state->locations hold `count`. False without memory. */
bool vml_frames_make_room(vml_state *state, size_t count);

/* At the start: see vml_namer_number_chunk. */
void vml_frames_number_chunks(vml_state *state, lua_State *L);

/* Learns the names of the modules that were loaded since the last scan. It uses Lua's API. */
void vml_frames_scan(vml_state *state, lua_State *L);

/* For the hook: finds names for provisional ids, in modules and in the frames that are running. */
void vml_frames_rename(vml_state *state, lua_State *L);

/* For the hook: gives an id to each of the coroutine's functions. */
void vml_frames_name_all(vml_state *state, lua_State *L);

/* For the allocator: a prototype is about to be freed. */
void vml_frames_forget(vml_state *state, const vm_proto *proto);

#endif
