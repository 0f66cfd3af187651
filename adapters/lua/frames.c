#include "frames.h"

#include "../common/arrays.h"
#include "redis.h"
#include "regions.h"
#include "runtime.h"
#include "search.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_PUBLIC_LEVELS = 1000,    /* lua_getstack takes time in proportion to the level. */
    MAX_PUBLIC_FUNCTIONS = 8192, /* The public API does not say when code is freed. */
    CACHED_LINES = 4096,
    RENAMED_FRAMES = 64,
    RUN_TIME_PER_SCAN_TIME = 200,
    LONGEST_REST_NS = 200000000
};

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

static uint64_t name_native(vml_state *state, uintptr_t function, lua_State *L, lua_Debug *info) {
    if (vml_is_module_function((lua_CFunction)function))
        return VML_HIDDEN;
    vms_fn fn = vml_native_fn(&state->natives, function, L, info);
    return L || !state->natives.wants_scan ? fn : fn | VML_PROVISIONAL;
}

static uint64_t name_proto(vml_state *state, const vm_proto *proto, lua_State *L, lua_Debug *info) {
    vml_script script = vml_namer_script(&state->namer, proto);
    if (strcmp(script.source, VML_OWN_SOURCE) == 0)
        return VML_HIDDEN;
    uint64_t in_redis = vml_redis_fn(state, proto, &script, L, info);
    if (in_redis)
        return in_redis;
    vml_namer_notice_load(&state->namer, proto, &state->read_for, &state->scripts);
    vms_fn fn = vml_script_fn(&state->scripts, &script, L, info);
    return L || vml_script_has_source(&state->scripts, &script) ? fn : fn | VML_PROVISIONAL;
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
        bool was_muted = state->muted;
        state->muted = true;
        fn = vm_is_script(function) ? name_proto(state, code, frame.L, &info)
                                    : name_native(state, (uintptr_t)code, frame.L, &info);
        state->muted = was_muted;
    }
    vms_map_put(&state->functions, (uintptr_t)code, 0, fn);
    vml_namer_share(&state->namer, code, fn);
    return (vms_fn)fn;
}

static vms_fn direct_fn(vml_state *state, vml_frame frame, vml_context context, uint64_t forced) {
    return value_fn(state, function_of(frame), context == VML_IN_HOOK ? frame : (vml_frame){0},
                    forced);
}

static bool is_hidden(void *context, vms_map_entry *entry) {
    (void)context;
    return entry->value == VML_HIDDEN;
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
    if (!fn && strcmp(script.source, VML_OWN_SOURCE) == 0) {
        fn = VML_HIDDEN;
    } else if (!fn) {
        state->muted = true;
        fn = native ? name_native(state, native, frame.L, &info)
                    : vml_script_fn(&state->scripts, &script, frame.L, &info);
        state->muted = false;
    }
    if (state->functions.count >= MAX_PUBLIC_FUNCTIONS)
        vms_map_visit(&state->functions, is_hidden, NULL);
    vms_map_put(&state->functions, key, shape, fn);
    return (vms_fn)fn;
}

vms_fn vml_frame_fn(vml_state *state, vml_frame frame, vml_context context) {
    return state->global ? direct_fn(state, frame, context, 0) : public_fn(state, frame, 0);
}

void vml_frame_hide(vml_state *state, vml_frame frame) {
    if (state->global)
        direct_fn(state, frame, VML_IN_HOOK, VML_HIDDEN);
    else
        public_fn(state, frame, VML_HIDDEN);
}

void vml_frames_forget(vml_state *state, const vm_proto *proto) {
    vms_map_remove(&state->functions, (uintptr_t)proto, 0);
    state->line_generation++;
}

bool vml_frame_is_script(const vml_state *state, vml_frame frame) {
    if (state->global)
        return vm_is_script(function_of(frame));
    lua_Debug info;
    describe(frame, "S", &info);
    return info.what[0] != 'C';
}

/* Finding a line takes up to 128 steps from 5.4 on. */
uint32_t vml_cached_line(vml_state *state, const vm_proto *proto, const vm_instruction *pc) {
    if (LUA_VERSION_NUM < 504 ||
        (!state->lines && !(state->lines = calloc(CACHED_LINES, sizeof *state->lines))))
        return (uint32_t)vm_line(proto, pc - 1);
    vml_known_line *cached = &state->lines[(uintptr_t)pc / sizeof *pc % CACHED_LINES];
    if (VMS_UNLIKELY(cached->pc != pc || cached->generation != state->line_generation))
        *cached = (vml_known_line){pc, (uint32_t)vm_line(proto, pc - 1), state->line_generation};
    return cached->line;
}

static vms_location public_location(vml_state *state, vml_frame frame) {
    lua_Debug info;
    describe(frame, "l", &info);
    return (vms_location){.fn = public_fn(state, frame, 0),
                          .line = info.currentline > 0 ? (uint32_t)info.currentline : 0};
}

vms_location vml_frame_location(vml_state *state, vml_frame frame, vml_context context) {
    if (!state->global)
        return public_location(state, frame);
    vms_location location = {.fn = direct_fn(state, frame, context, 0)};
    vm_call *call = vm_call_at(frame.L, frame.token);
    const vm_value *function = vm_function(frame.L, call);
    if (vm_is_script(function))
        location.line = vml_cached_line(state, vm_code(function), *vm_saved_pc(frame.L, call));
    return location;
}

bool vml_frames_make_room(vml_state *state, size_t count) {
    return GROW(state->locations, state->location_capacity, count);
}

/* Adds to the `depth` locations that are there, through the first `resumers` of the chain. */
static size_t capture(vml_state *state, size_t depth, vml_frame frame, size_t resumers,
                      size_t limit, vml_context context) {
    for (;; frame = vml_caller(state, frame)) {
        bool cut = !frame.token && !state->global && frame.level >= MAX_PUBLIC_LEVELS;
        while (!frame.token && resumers && !cut)
            frame = vml_innermost(state, state->chain[--resumers]);
        if ((!frame.token && !cut) || !vml_frames_make_room(state, depth + 1))
            return depth;
        if (cut || depth == limit) {
            state->locations[depth] = (vms_location){.fn = VMS_FN_TRUNCATED};
            return depth + 1;
        }
        state->locations[depth] = vml_frame_location(state, frame, context);
        depth += state->locations[depth].fn != 0;
    }
}

size_t vml_frames_capture(vml_state *state, vml_frame frame, size_t limit, vml_context context) {
    size_t resumers = frame.L == state->main ? 0 : state->chain_length - 1;
    return capture(state, 0, frame, resumers, limit, context);
}

size_t vml_frames_capture_suspended(vml_state *state, lua_State *L, size_t limit) {
    vml_frame frame = vml_innermost(state, L);
    size_t depth = 0;
    /* Lua 5.2 and 5.3 move a yielding frame's pointer to its function, and their API puts it back.
     */
    if ((LUA_VERSION_NUM == 502 || LUA_VERSION_NUM == 503) && frame.token &&
        vml_frames_make_room(state, 1)) {
        state->locations[0] = public_location(state, frame);
        depth = state->locations[0].fn != 0;
        frame = vml_caller(state, frame);
    }
    return capture(state, depth, frame, 0, limit, VML_IN_HOOK);
}

vms_fn vml_frames_entry(vml_state *state, lua_State *L) {
    const vm_value *function = state->global ? (const vm_value *)vm_of(L)->stack + 1 : NULL;
    return function ? value_fn(state, function, (vml_frame){0}, 0) : 0;
}

void vml_frames_number_chunks(vml_state *state, lua_State *L) {
    vml_frame frame = vml_innermost(state, L);
    for (; state->global && frame.token; frame = vml_caller(state, frame)) {
        const vm_value *function = function_of(frame);
        if (vm_is_script(function) && ((const vm_proto *)vm_code(function))->line == 0)
            vml_namer_number_chunk(&state->namer, vm_code(function));
    }
}

/* Forgets the id of a function if it is provisional. */
static bool drop_provisional(vml_state *state, const vm_value *function) {
    bool drops = (function->tag & VM_TAG_MASK) == LUA_TFUNCTION &&
                 vml_namer_is_provisional(&state->namer, vm_code(function));
    if (drops)
        vms_map_remove(&state->functions, (uintptr_t)vm_code(function), 0);
    return drops;
}

static void rename_export(void *context, lua_State *L, const vml_path *path) {
    (void)path;
    vml_state *state = context;
    vm_value function = vm_of(L)->top[-1];
    char name[VML_NAME_SIZE];
    if (!drop_provisional(state, &function))
        return;
    vms_fn fn = value_fn(state, &function, (vml_frame){0}, 0);
    vms_fn_info info = vms_fn_get(fn);
    if (vm_is_script(&function) && vml_find_export(L, -1, name))
        fn = vms_fn_intern(VMS_KIND_SCRIPT, name, info.file, info.line);
    value_fn(state, &function, (vml_frame){0}, fn);
}

void vml_frames_scan(vml_state *state, lua_State *L) {
    state->muted = true;
    vml_natives_scan(&state->natives, L);
    if (atomic_exchange(&state->namer.has_new_provisional, false))
        vml_each_export(L, rename_export, state);
    state->muted = false;
}

void vml_frames_name_all(vml_state *state, lua_State *L) {
    for (vml_frame frame = vml_innermost(state, L); frame.token; frame = vml_caller(state, frame))
        direct_fn(state, frame, VML_IN_HOOK, 0);
}

void vml_frames_rename(vml_state *state, lua_State *L) {
    uint64_t start = vms_now_ns();
    VML_STORE(state->namer.wants_owner, false);
    if (VML_LOAD(state->namer.has_new_provisional))
        vml_frames_scan(state, L);
    vml_frame frame = vml_innermost(state, L);
    for (; frame.token && frame.level < RENAMED_FRAMES; frame = vml_caller(state, frame))
        if (drop_provisional(state, function_of(frame)))
            direct_fn(state, frame, VML_IN_HOOK, 0);
    uint64_t end = vms_now_ns(), rest = (end - start) * RUN_TIME_PER_SCAN_TIME;
    VML_STORE(state->next_scan_ns, end + (rest < LONGEST_REST_NS ? rest : LONGEST_REST_NS));
}
