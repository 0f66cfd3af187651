#include "recording.h"

#include "calibration.h"
#include "calls.h"
#include "doorbell.h"
#include "pauses.h"
#include "registers.h"
#include "sampler.h"
#include "threads.h"
#include "words.h"

#include <lualib.h>
#include <pthread.h>
#include <stdio.h>

/* Guards the rest, but for the heap's size. The recorder's callbacks never take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool layout_known;
static atomic_bool words_known;
static char version[160] = "LuaJIT";
static vms_recording *shared;
static unsigned members;
static bool is_held, is_ending; /* By `vmscope attach`. */
static vms_map libraries;       /* The labels of the folders that have been declared. */
static _Atomic uint64_t heap_bytes;
static atomic_bool has_paused; /* By the last call of on_pause. */

static void free_lock(void) { lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER; }
static void watch_forks(void) { pthread_atfork(NULL, NULL, free_lock); }

static void read_version(lua_State *scratch) {
    vml_push_module(scratch, "jit");
    if (vml_raw_field(scratch, -1, "version") == LUA_TSTRING)
        snprintf(version, sizeof version, "%s", lua_tostring(scratch, -1));
}

bool vmj_runtime_inspect(const char *module_path) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
    /* A host may set its module path after its first state has been opened. */
    static vms_label last_path;
    vms_label path = words_known || !module_path ? last_path : vms_label_intern(module_path);
    lua_State *scratch = layout_known && path == last_path ? NULL : luaL_newstate();
    last_path = path;
    if (scratch) {
        lua_pushboolean(scratch, 1);
        lua_setfield(scratch, LUA_REGISTRYINDEX, "LUA_NOENV");
        luaL_openlibs(scratch);
        if (!layout_known) {
            layout_known = vmj_registers_are_known() && vmj_layout_check(scratch);
            read_version(scratch);
        }
        words_known = layout_known && vmj_words_load(scratch, module_path);
        lua_close(scratch);
    }
    bool is_known = layout_known;
    pthread_mutex_unlock(&lock);
    return is_known;
}

static void announce_pause(vmj_state *state, void *unused) {
    (void)unused;
    if (!vmj_pauses_are_due(state))
        return;
    state->is_due = true;
    vmj_doorbell_ring(state->global);
}

static void on_pause(void *context, bool paused) {
    has_paused = paused;
    vmj_states_each(announce_pause, context);
}

static void on_flush(void *context) {
    if (has_paused)
        vmj_states_each(announce_pause, context);
}

static void on_tick(void *context, vms_thread *thread, vms_duration elapsed) {
    (void)context;
    vmj_state *state = vmj_state_of_thread(thread);
    if (!state)
        return;
    state->elapsed_ns += elapsed.wall_ns;
    uint64_t bytes = __atomic_load_n(&state->global->heap_bytes, __ATOMIC_RELAXED);
    heap_bytes += bytes - state->reported_heap_bytes;
    vms_heap_size(state->recording, heap_bytes);
    state->reported_heap_bytes = bytes;
    vmj_threads_tick(state);
    if (state->is_resting && !state->is_due)
        announce_pause(state, NULL);
    if (state->features & VMJ_HOOKED)
        vmj_calls_check_hook(state);
}

void vmj_recording_drop_heap(vmj_state *state) { heap_bytes -= state->reported_heap_bytes; }

/* The objects in LuaJIT's arenas are reported by heap.c. */
static vms_block_verdict on_block(void *context, vms_thread *thread, vms_block *block) {
    (void)context, (void)block;
    const vmj_state *state = vmj_state_of_thread(thread);
    const vmj_global *guest = state ? state->binding.guest : NULL;
    state = guest ? vmj_state_at(guest) : state;
    return state && (state->heap.is_allocating || state->busy) ? VMS_BLOCK_IGNORE : VMS_BLOCK_WALK;
}

static void describe_limits(vms_recording *recording) {
    if (!vms_records(recording, VMJ_HOOKED))
        vms_note(recording, VMS_RECORD_SAMPLES,
                 "Compiled code is placed by the nearest trace exit, so a small function that was "
                 "inlined may have its time shown in its caller.");
}

static vms_status start_recording(const vml_start *start, vms_recording **recording) {
    vms_host host = {.size = sizeof host,
                     .runtime = version,
                     .supported = VMS_RECORD_ALL & ~VMS_RECORD_LOCKS,
                     .defaults = VMS_RECORD_SAMPLES | VMS_RECORD_JIT,
                     .flags = VMS_HOST_TIERS | VMS_HOST_GC_ESTIMATED | VMS_HOST_MUTABILITY |
                              VMS_HOST_CALLS_DISTORT | (start->injected ? VMS_HOST_INJECTED : 0) |
                              (start->guest ? VMS_HOST_GUEST : 0),
                     .on_tick = on_tick,
                     .on_pause = on_pause,
                     .on_flush = on_flush,
                     .calibration_loop = vmj_calibration_loop,
                     .walk_stack = vmj_sampler_walk,
                     .name_stack = vmj_sampler_name,
                     .interpreter_address = (uintptr_t)lua_gettop,
                     .frame_size = sizeof(vmj_frame)};
    vms_status status = vms_start(&host, start->options, recording);
    if (status != VMS_OK)
        return status;
    shared = *recording;
    members = 0;
    is_held = is_ending = false;
    vmj_sampler_open();
    describe_limits(shared);
    if (vml_records_blocks(start))
        vms_blocks_start(shared, &(vms_block_host){sizeof(vms_block_host), .on_block = on_block});
    return VMS_OK;
}

vms_status vmj_recording_join(const vml_start *start, vms_recording **recording) {
    pthread_mutex_lock(&lock);
    vms_status status = VMS_OK;
    *recording = start->may_join ? vms_active() : NULL;
    if (!*recording || *recording != shared) {
        vms_release(*recording);
        /* A state that comes too late for one attach must not start the recording of the next. */
        status = start->adopted && !start->injected ? VMS_OFF : start_recording(start, recording);
    }
    members += status == VMS_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

bool vmj_recording_has_others(void) {
    pthread_mutex_lock(&lock);
    bool has_others = members > 1 && !is_ending;
    pthread_mutex_unlock(&lock);
    return has_others;
}

static vms_status stop_recording(void) {
    vms_status status = vms_stop(shared);
    shared = NULL;
    vmj_sampler_close();
    vms_map_clear(&libraries);
    return status;
}

void vmj_recording_note_missing_words(vms_recording *recording) {
    if (!words_known)
        vms_note(recording, 0,
                 "LuaJIT's module jit.vmdef was not found, so reasons and built-ins have numbers "
                 "in place of names. Add its folder to LUA_PATH.");
}

vms_status vmj_recording_leave(vms_recording *recording, bool expects_more) {
    pthread_mutex_lock(&lock);
    bool stops = recording == shared && --members == 0 && !expects_more && !is_held;
    vms_status status = stops ? stop_recording() : VMS_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

vms_status vmj_recording_hold(const vml_start *start, vms_recording **recording) {
    pthread_mutex_lock(&lock);
    vms_status status = start_recording(start, recording);
    is_held |= status == VMS_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

void vmj_recording_begin_to_end(void) {
    pthread_mutex_lock(&lock);
    is_ending = true;
    pthread_mutex_unlock(&lock);
}

void vmj_recording_end(vms_recording *recording) {
    pthread_mutex_lock(&lock);
    if (recording && recording == shared)
        stop_recording();
    pthread_mutex_unlock(&lock);
}

/* Modules are looked for in the part of each template that comes before its "?". */
void vmj_recording_declare_libraries(vms_recording *recording, const char *module_path) {
    pthread_mutex_lock(&lock);
    for (const char *at = module_path; recording == shared && at && *at; at += strspn(at, ";")) {
        char folder[4096];
        snprintf(folder, sizeof folder, "%.*s", (int)strcspn(at, "?;"), at);
        vms_label label = strstr(folder, "/share/lua") ? vms_label_intern(folder) : 0;
        if (label && !vms_map_get(&libraries, label, 0) && vms_map_put(&libraries, label, 0, true))
            vms_meta(recording, "library", folder);
        at += strcspn(at, ";");
    }
    pthread_mutex_unlock(&lock);
}
