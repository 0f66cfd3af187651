#include "frames.h"

#include "common/runtime.h"

#include <stdlib.h>
#include <string.h>

/* As an id this is 0, so the hook's fast path leaves on it as it does on a miss. */
#define HIDDEN (UINT64_C(1) << 32)

/* lua_getstack takes time in proportion to the level. */
enum { MAX_PUBLIC_LEVELS = 1000, MAX_NESTED_FUNCTIONS = 256 };

static vml_frame frame_at_level(lua_State *L, int level) {
    lua_Debug found;
    bool exists = level < MAX_PUBLIC_LEVELS && lua_getstack(L, level, &found);
    return (vml_frame){L, exists ? (uintptr_t)found.i_ci : 0, level};
}

vml_frame vml_innermost(const vml_state *state, lua_State *L) {
    return state->global ? (vml_frame){L, vm_innermost(L), 0} : frame_at_level(L, 0);
}

vml_frame vml_caller(const vml_state *state, vml_frame frame) {
    if (state->global || LUA_VERSION_NUM == 501)
        return (vml_frame){frame.L, vm_caller(frame.token), frame.level + 1};
    return frame_at_level(frame.L, frame.level + 1);
}

static void describe(vml_frame frame, const char *what, lua_Debug *info) {
    info->i_ci = (__typeof__(info->i_ci))frame.token;
    lua_getinfo(frame.L, what, info);
}

/* A chunk's prototypes, parents first, are in the order of its `function` keywords. That tells
 * apart functions which start on the same line. */
static void number_functions(vml_state *state, const vm_proto *chunk) {
    struct {
        const vm_proto *proto;
        int next;
    } path[MAX_NESTED_FUNCTIONS] = {{chunk, 0}};
    uint64_t ordinal = 0;
    for (int depth = 0; depth >= 0;) {
        if (path[depth].next == path[depth].proto->child_count) {
            depth--;
            continue;
        }
        const vm_proto *child = path[depth].proto->children[path[depth].next++];
        if (++depth == MAX_NESTED_FUNCTIONS)
            return;
        vms_map_put(&state->ordinals, (uintptr_t)child, 0, ++ordinal);
        path[depth].proto = child;
        path[depth].next = 0;
    }
}

static uint64_t name_native(vml_state *state, uintptr_t function, lua_State *L, lua_Debug *info) {
    if (vml_is_module_function((lua_CFunction)function))
        return HIDDEN;
    return vml_native_fn(&state->natives, function, L, info);
}

static uint64_t name_proto(vml_state *state, const vm_proto *proto, lua_State *L, lua_Debug *info) {
    if (proto->line == 0)
        number_functions(state, proto);
    vml_script script = {.source = "=?",
                         .source_length = 2,
                         .line = proto->line,
                         .last_line = proto->last_line,
                         .parameters = proto->parameters,
                         .ordinal = (unsigned)vms_map_get(&state->ordinals, (uintptr_t)proto, 0)};
    if (proto->source)
        script.source = vm_text(proto->source, &script.source_length);
    return vml_script_fn(&state->scripts, &script, L, info);
}

static const vm_value *function_of(vml_frame frame) {
    return vm_function(frame.L, vm_call_at(frame.L, frame.token));
}

/* `frame` helps to name a function that has no source, unless its `L` is NULL. */
static vms_fn value_fn(vml_state *state, const vm_value *function, vml_frame frame,
                       uint64_t forced) {
    if ((function->tag & VM_TAG_MASK) != LUA_TFUNCTION)
        return VMS_FN_UNKNOWN;
    void *code = vm_code(function);
    uint64_t fn = forced ? forced : vms_map_get(&state->functions, (uintptr_t)code, 0);
    if (fn && !forced)
        return (vms_fn)fn;
    if (!fn) {
        lua_Debug info = {.i_ci = (__typeof__(info.i_ci))frame.token};
        state->muted = true;
        fn = vm_is_script(function) ? name_proto(state, code, frame.L, &info)
                                    : name_native(state, (uintptr_t)code, frame.L, &info);
        state->muted = false;
    }
    vms_map_put(&state->functions, (uintptr_t)code, 0, fn);
    return (vms_fn)fn;
}

static vms_fn direct_fn(vml_state *state, vml_frame frame, vml_context context, uint64_t forced) {
    return value_fn(state, function_of(frame), context == VML_IN_HOOK ? frame : (vml_frame){0},
                    forced);
}

vms_fn vml_script_value_fn(vml_state *state, const vm_value *function) {
    return value_fn(state, function, (vml_frame){0}, 0);
}

/* The public API shows no prototypes, so a function is known by its source and its shape. */
static vms_fn public_fn(vml_state *state, vml_frame frame, uint64_t forced) {
    lua_Debug info;
    if (!lua_checkstack(frame.L, 1))
        return VMS_FN_UNKNOWN;
    describe(frame, "Suf", &info);
    uintptr_t native = (uintptr_t)lua_tocfunction(frame.L, -1);
    lua_pop(frame.L, 1);
    vml_script script = {info.source, strlen(info.source), info.linedefined, info.lastlinedefined,
                         .parameters = -1};
#if LUA_VERSION_NUM > 501
    script.parameters = info.nparams;
#endif
    uintptr_t key = native ? native : vml_source_key(script.source, script.source_length);
    uintptr_t shape = native ? 0
                             : (uintptr_t)script.line << 32 ^ (uintptr_t)script.last_line << 8 ^
                                   (uint8_t)script.parameters;
    uint64_t fn = forced ? forced : vms_map_get(&state->functions, key, shape);
    if (fn && !forced)
        return (vms_fn)fn;
    if (!fn) {
        state->muted = true;
        fn = native ? name_native(state, native, frame.L, &info)
                    : vml_script_fn(&state->scripts, &script, frame.L, &info);
        state->muted = false;
    }
    vms_map_put(&state->functions, key, shape, fn);
    return (vms_fn)fn;
}

vms_fn vml_frame_fn(vml_state *state, vml_frame frame, vml_context context) {
    return state->global ? direct_fn(state, frame, context, 0) : public_fn(state, frame, 0);
}

void vml_frame_hide(vml_state *state, vml_frame frame) {
    if (state->global)
        direct_fn(state, frame, VML_IN_HOOK, HIDDEN);
    else
        public_fn(state, frame, HIDDEN);
}

void vml_frames_forget(vml_state *state, const vm_proto *proto) {
    vms_map_remove(&state->functions, (uintptr_t)proto, 0);
    vms_map_remove(&state->ordinals, (uintptr_t)proto, 0);
    state->line_generation++;
}

bool vml_frame_is_script(const vml_state *state, vml_frame frame) {
    if (state->global)
        return vm_is_script(function_of(frame));
    lua_Debug info;
    describe(frame, "S", &info);
    return info.what[0] != 'C';
}

static uint32_t current_line(const vml_state *state, vml_frame frame) {
    if (!state->global) {
        lua_Debug info;
        describe(frame, "l", &info);
        return info.currentline > 0 ? (uint32_t)info.currentline : 0;
    }
    vm_call *call = vm_call_at(frame.L, frame.token);
    const vm_value *function = vm_function(frame.L, call);
    if (!vm_is_script(function))
        return 0;
    return (uint32_t)vm_line(vm_code(function), *vm_saved_pc(frame.L, call) - 1);
}

static bool make_room(vml_state *state, size_t count) {
    if (count <= state->location_capacity)
        return true;
    vms_location *grown = realloc(state->locations, (2 * count + 64) * sizeof *grown);
    if (grown) {
        state->locations = grown;
        state->location_capacity = 2 * count + 64;
    }
    return grown != NULL;
}

/* Functions are numbered when their chunk is first seen, and it is further out than they are. */
static void meet_chunks(vml_state *state, vml_frame frame, size_t limit, vml_context context) {
    for (; frame.token && limit--; frame = vml_caller(state, frame)) {
        const vm_value *function = function_of(frame);
        if (vm_is_script(function) && ((const vm_proto *)vm_code(function))->line == 0)
            direct_fn(state, frame, context, 0);
    }
}

/* The function of a frame whose prototype or C function is in the cache, or 0. */
static inline vms_fn cached_fn(const vml_state *state, vml_frame frame) {
    const vm_value *function = function_of(frame);
    if ((function->tag & VM_TAG_MASK) != LUA_TFUNCTION)
        return 0;
    return (vms_fn)vms_map_get(&state->functions, (uintptr_t)vm_code(function), 0);
}

/* Captures frames for as long as they are known and fit, which is nearly all the work. */
static size_t capture_known(vml_state *state, vml_frame *frame, size_t depth, size_t limit) {
    vml_frame at = *frame;
    vms_location *locations = state->locations;
    limit = limit < state->location_capacity - 1 ? limit : state->location_capacity - 1;
    for (vms_fn fn; at.token && depth < limit && (fn = cached_fn(state, at));
         at.token = vm_caller(at.token))
        locations[++depth] = (vms_location){.fn = fn};
    *frame = at;
    return depth;
}

size_t vml_frames_capture(vml_state *state, vml_frame frame, size_t limit, vml_context context) {
    size_t depth = 0, resumers = state->chain_length - 1;
    bool has_line = false, met_chunks = !state->global;
    for (;; frame = vml_caller(state, frame)) {
        if (has_line && state->global)
            depth = capture_known(state, &frame, depth, limit);
        bool cut = !frame.token && !state->global && frame.level >= MAX_PUBLIC_LEVELS;
        while (!frame.token && resumers && !cut)
            frame = vml_innermost(state, state->chain[--resumers]);
        if ((!frame.token && !cut) || !make_room(state, depth + 2))
            return depth;
        if (cut || depth == limit) {
            state->locations[++depth] = (vms_location){.fn = VMS_FN_TRUNCATED};
            return depth;
        }
        if (!met_chunks && !cached_fn(state, frame)) {
            meet_chunks(state, frame, limit, context);
            met_chunks = true;
        }
        vms_location location = {.fn = vml_frame_fn(state, frame, context)};
        if (!location.fn)
            continue;
        if (!has_line)
            has_line = (location.line = current_line(state, frame)) != 0;
        state->locations[++depth] = location;
    }
}

size_t vml_frames_prepend(vml_state *state, size_t depth, vms_fn fn) {
    if (!make_room(state, depth + 2))
        return depth;
    memmove(state->locations + 2, state->locations + 1, depth * sizeof *state->locations);
    state->locations[1] = (vms_location){.fn = fn};
    return depth + 1;
}
