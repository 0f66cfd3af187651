/* Starts and stops the parts of the adapter, for the `vmscope` module that Lua and LuaJIT share. */
#include "adapter.h"

#include "builtins.h"
#include "calibration.h"
#include "calls.h"
#include "cycles.h"
#include "events.h"
#include "exits.h"
#include "heap.h"
#include "modules.h"
#include "nginx.h"
#include "regions.h"
#include "registers.h"
#include "resumes.h"
#include "runtime.h"
#include "sampler.h"
#include "threads.h"
#include "trail.h"
#include "turns.h"
#include "words.h"

#include <lualib.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    HOOKED = VMS_RECORD_CALLS | VMS_RECORD_TYPES,
    WATCHING_MEMORY = VMS_RECORD_ALLOC | VMS_RECORD_GC
};

struct vmj_adapter vmj;

static bool layout_known, words_known;
static vms_map libraries; /* The labels of the folders that have been declared. */

vmj_stack vmj_scratch_stack(uint32_t capacity) {
    static vmj_frame frames[VMJ_MAX_FRAMES];
    return (vmj_stack){.frames = frames, .capacity = capacity, .access = VMJ_AT_REST};
}

/* Pushes a field of a loaded module, and gives it if it is a string. */
static const char *push_text(lua_State *L, const char *module, const char *field) {
    vml_push_module(L, module);
    bool is_text = vml_raw_field(L, -1, field) == LUA_TSTRING;
    lua_remove(L, -2);
    return is_text ? lua_tostring(L, -1) : NULL;
}

static void inspect_runtime(const char *module_path) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    lua_State *scratch = layout_known ? NULL : luaL_newstate();
    if (scratch) {
        lua_pushboolean(scratch, 1);
        lua_setfield(scratch, LUA_REGISTRYINDEX, "LUA_NOENV");
        luaL_openlibs(scratch);
        layout_known = vmj_registers_are_known() && vmj_layout_probe(scratch);
        words_known = layout_known && vmj_words_load(scratch, module_path);
        lua_close(scratch);
    }
    pthread_mutex_unlock(&lock);
}

static void on_tick(void *context, vms_thread *thread, vms_duration elapsed) {
    (void)context;
    const vmj_global *global = vms_thread_data(thread);
    vmj.elapsed_ns += elapsed.wall_ns;
    vms_heap_size(vmj.recording, __atomic_load_n(&global->heap_bytes, __ATOMIC_RELAXED));
    if (vmj.features & HOOKED)
        vmj_calls_check_hook();
}

/* Only the module's `start` has a Lua caller to raise an error in. */
static vms_status refuse(lua_State *L, const vml_start *start) {
    static const char reason[] =
        "vmscope: this LuaJIT cannot be profiled. The adapter needs a "
        "build for x86-64 with 64-bit references, and the call process_vm_readv.";
    if (!start->injected && !start->may_join)
        luaL_error(L, "%s", reason);
    if (start->injected || start->options)
        fprintf(stderr, "%s\n", reason);
    return VMS_UNSUPPORTED;
}

static vms_status start_recording(lua_State *L, const vml_start *start, vms_recording **recording) {
    inspect_runtime(push_text(L, "package", "path"));
    const char *version = push_text(L, "jit", "version");
    char runtime[160];
    snprintf(runtime, sizeof runtime, "%s", version ? version : "LuaJIT");
    lua_pop(L, 2);
    if (!layout_known)
        return refuse(L, start);
    vms_host host = {.size = sizeof host,
                     .runtime = runtime,
                     .supported = VMS_RECORD_ALL & ~VMS_RECORD_LOCKS,
                     .defaults = VMS_RECORD_SAMPLES | VMS_RECORD_JIT,
                     .flags = VMS_HOST_TIERS | VMS_HOST_GC_ESTIMATED | VMS_HOST_MUTABILITY |
                              VMS_HOST_CALLS_DISTORT | (start->injected ? VMS_HOST_INJECTED : 0) |
                              (start->guest ? VMS_HOST_GUEST : 0),
                     .on_tick = on_tick,
                     .calibration_loop = vmj_calibration_loop,
                     .walk_stack = vmj_sampler_walk,
                     .name_stack = vmj_sampler_name,
                     .interpreter_address = (uintptr_t)lua_gettop,
                     .frame_size = sizeof(vmj_frame)};
    return vms_start(&host, start->options, recording);
}

/* Modules are looked for in the part of each template that comes before its "?". A program may add
 * templates while it runs. */
static void declare_libraries(lua_State *L) {
    const char *path = push_text(L, "package", "path");
    for (const char *at = path; at && *at; at += strspn(at, ";")) {
        char folder[4096];
        snprintf(folder, sizeof folder, "%.*s", (int)strcspn(at, "?;"), at);
        vms_label label = strstr(folder, "/share/lua") ? vms_label_intern(folder) : 0;
        if (label && !vms_map_get(&libraries, label, 0) && vms_map_put(&libraries, label, 0, true))
            vms_meta(vmj.recording, "library", folder);
        at += strcspn(at, ";");
    }
    lua_pop(L, 1);
}

void vml_runtime_open(lua_State *L) { (void)L; }

void vml_runtime_running(lua_State *L) { vmj_resumes_announce(L); }

static void notice_loop(lua_State *L) {
    vmj.tasks.has_loop = true;
    vmj_builtins_watch(L);
    vmj_turns_catch_up(L);
}

void vml_runtime_required(lua_State *L, bool has_loop) {
    if (!has_loop || !vmj_is_recorded(L))
        return;
    vmj_threads_follow();
    vmj_name_exports(&vmj.namer, L);
    notice_loop(L);
}

/* The string is kept in the registry, so that no other can take its address. */
static void find_own_source(lua_State *L) {
    lua_pushliteral(L, VML_OWN_SOURCE);
    vmj_own_source = (const vmj_string *)lua_tostring(L, -1) - 1;
    vml_registry_set(L, &vmj_own_source);
}

static void attach(lua_State *L, const vml_start *start, vms_recording *recording) {
    vmj.global = vmj_coroutine_of(L)->global;
    vmj.recording = recording;
    vmj.features = (vms_features)vms_setting_of(recording, VMS_SETTING_FEATURES);
    find_own_source(L);
    vmj_namer_open(&vmj.namer);
    vmj_sampler_open(L);
    vmj.thread = vms_thread_begin(recording, start->thread_name, 0, vmj.global);
    vmj_threads_start();
    vmj_turns_start();
    if (start->injected || start->guest) {
        vmj_resumes_watch();
        vmj_nginx_start(L);
    }
    vmj_name_exports(&vmj.namer, L);
    declare_libraries(L);
    bool has_loop = vml_modules_have_loop(L);

    if (vmj.features & HOOKED)
        vmj_calls_start(L, start->injected);
    if (vmj.features & VMS_RECORD_JIT)
        vmj_events_start(L);
    if (vmj.features & WATCHING_MEMORY)
        vmj_heap_start(L);
    if (vml_records_blocks(start))
        vmj_heap_watch_blocks();
    if (vmj.features & VMS_RECORD_CALLS)
        vmj_turns_follow();
    if (has_loop)
        notice_loop(L);
}

/* The parts that wrap the allocator leave in the opposite order. */
static vms_status detach(lua_State *L, bool stops) {
    vmj_threads_stop();
    vml_runtime_settle(L, true);
    vmj_nginx_stop();
    vmj_turns_stop();
    if (vmj.features & WATCHING_MEMORY)
        vmj_heap_stop(L);
    if (vmj.features & VMS_RECORD_JIT)
        vmj_events_stop(L);
    if (vmj.features & HOOKED)
        vmj_calls_stop(L);
    vms_status status = stops ? vms_stop(vmj.recording) : VMS_OK;
    vms_thread_end(vmj.thread);
    vmj_sampler_close();
    vmj_calibration_close();
    vmj_namer_close(&vmj.namer);
    vms_map_clear(&libraries);
    vmj = (struct vmj_adapter){0};
    return status;
}

/* To reload, nginx makes a new state, runs its init_by_lua, and only then closes the old one. */
static bool is_reload(lua_State *L) {
    return vmj.global && !vmj_is_recorded(L) && vmj_nginx_is_recorded() && vmj_nginx_owns(L);
}

vms_status vml_runtime_start(lua_State *L, const vml_start *start, vms_recording **recording) {
    if (is_reload(L) && (*recording = vms_active())) {
        detach((lua_State *)vmj.global->main, false);
        attach(L, start, *recording);
        return VMS_OK;
    }
    vms_status status = start_recording(L, start, recording);
    if (status != VMS_OK)
        return status;
    attach(L, start, *recording);
    if (!words_known)
        vms_note(*recording, 0,
                 "LuaJIT's module jit.vmdef was not found, so reasons and built-ins have numbers "
                 "in place of names. Add its folder to LUA_PATH.");
    if (!(vmj.features & HOOKED))
        vms_note(*recording, VMS_RECORD_SAMPLES,
                 "Compiled code is placed by the nearest trace exit, so a small function that was "
                 "inlined may have its time shown in its caller.");
    return VMS_OK;
}

void vml_runtime_settle(lua_State *L, bool exiting) {
    if (!vmj_is_recorded(L))
        return;
    vmj_threads_follow();
    /* A function is renamed by its export only once it has an id. */
    vms_samples_name(vmj.recording);
    vmj_name_exports(&vmj.namer, L);
    declare_libraries(L);
    vmj_heap_settle();
    if (vmj.features & VMS_RECORD_JIT)
        vmj_exits_settle();
    if (exiting)
        vmj_cycles_stop();
}

vms_status vml_runtime_stop(lua_State *L) {
    return vmj_is_recorded(L) ? detach(L, true) : VMS_STOPPED;
}

vms_thread *vml_runtime_thread(lua_State *L) {
    if (!vmj_is_recorded(L))
        return NULL;
    vmj_threads_follow();
    vmj_heap_settle();
    return vmj.thread;
}

vml_tasks *vml_runtime_tasks(lua_State **L) {
    if (!vml_runtime_thread(*L))
        return NULL;
    vmj_trail_forget(); /* A region changes what the path stands on. */
    vmj_builtins_watch(*L);
    bool is_main = vmj_coroutine_of(*L) == vmj.global->main;
    /* nginx runs a filter on the main thread, as part of the turn that sends the output. */
    if (!is_main || !vmj_nginx_is_recorded())
        vmj_turns_catch_up(*L);
    if (!is_main && vmj_turns_last() != *L) {
        vms_loss(vmj.recording, "regions in coroutines that are nested over 250 deep", 1);
        return NULL;
    }
    *L = is_main ? NULL : *L;
    return &vmj.tasks;
}
