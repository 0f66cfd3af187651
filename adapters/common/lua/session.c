#include "session.h"

#include "holders.h"
#include "modules.h"

#include <sys/auxv.h>
#include <vmscope/lua.h>

static const char session_key;
static _Atomic(lua_CFunction) original_exit;

/* lua_close runs finalisers before it frees anything, so the last census sees the whole heap. */
static int close_session(lua_State *L) {
    vml_session *session = lua_touserdata(L, 1);
    session->is_closing = true;
    if (session->attached) {
        vml_holders_find(L, session->recording);
        vml_runtime_stop(L);
    }
    vms_release(session->recording);
    *session = (vml_session){0};
    return 0;
}

static vml_session *find_session(lua_State *L) {
    vml_registry_get(L, &session_key);
    vml_session *session = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return session;
}

static int report_and_exit(lua_State *L) {
    const vml_session *session = find_session(L);
    if (session && session->attached) {
        vml_holders_find(L, session->recording);
        vml_runtime_report_held(L, true);
    }
    return original_exit(L);
}

static vml_session *open_session(lua_State *L) {
    vml_session *session = lua_newuserdata(L, sizeof *session);
    *session = (vml_session){0};
    lua_createtable(L, 0, 1);
    lua_pushcfunction(L, close_session);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    vml_registry_set(L, &session_key);
    vml_wrap(&original_exit, L, "os", "exit", report_and_exit);
    vml_modules_open(L);
    vml_runtime_open(L);
    return session;
}

static void offer_module(lua_State *L) {
    vml_raw_field(L, LUA_REGISTRYINDEX, "_PRELOAD");
    if (!lua_istable(L, -1)) { /* 5.1 has it in `package` alone. */
        lua_pop(L, 1);
        vml_push_module(L, "package");
        vml_raw_field(L, -1, "preload");
        lua_remove(L, -2);
    }
    if (vml_is_writable(L, -1)) {
        lua_pushcfunction(L, luaopen_vmscope);
        lua_setfield(L, -2, "vmscope");
    }
    lua_pop(L, 1);
}

vml_session *vml_session_of(lua_State *L) {
    vml_session *session = find_session(L);
    if (!session)
        offer_module(L);
    return session ? session : open_session(L);
}

vml_session *vml_session_for_attach(lua_State *L) {
    vml_session *session = find_session(L);
    if (!session)
        (session = open_session(L))->is_temporary = true;
    return session;
}

void vml_session_end_attach(lua_State *L) {
    vml_session_stop(L);
    vml_session *session = find_session(L);
    if (!session || !session->is_temporary)
        return;
    vms_release(session->recording);
    vml_registry_get(L, &session_key);
    lua_pushnil(L);
    lua_setmetatable(L, -2);
    lua_pop(L, 1);
    lua_pushnil(L);
    vml_registry_set(L, &session_key);
    vml_unwrap_all(L);
}

bool vml_session_is_closing(lua_State *L) {
    const vml_session *session = find_session(L);
    return session && session->is_closing;
}

bool vml_records_blocks(const vml_start *start) {
    extern const char own_header[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
    bool is_in_program = getauxval(AT_PHDR) - (uintptr_t)own_header < getauxval(AT_PAGESZ);
    return (start->injected || start->guest) && !is_in_program;
}

vms_status vml_session_start(lua_State *L, const vml_start *start) {
    vml_session *session = vml_session_of(L);
    vms_recording *recording = NULL;
    vms_status status = vml_runtime_start(L, start, &recording);
    if (status == VMS_OK) {
        vms_release(session->recording);
        session->recording = recording;
        session->attached = true;
    }
    return status;
}

vms_status vml_session_stop(lua_State *L) {
    vml_session *session = find_session(L);
    if (!session || !session->recording)
        return VMS_OFF;
    if (!session->attached)
        return VMS_STOPPED;
    vml_holders_find(L, session->recording);
    session->attached = false;
    return vml_runtime_stop(L);
}

vms_status vms_lua_attach(lua_State *L, const char *name, const vms_options *options) {
    if (!L)
        return VMS_OFF;
    vml_start start = {.options = options, .thread_name = name ? name : "main", .may_join = true};
    return vml_session_start(L, &start);
}

vms_status vms_lua_detach(lua_State *L) { return L ? vml_session_stop(L) : VMS_OFF; }

void vms_lua_running(lua_State *L) {
    if (L)
        vml_runtime_running(L);
}

/* boot.lua's entry point. The recorder reports a failure to start, and the program then runs
 * unprofiled. */
VMS_EXPORT int vmscope_boot(lua_State *L) {
    if (!vml_session_of(L)->attached)
        vml_session_start(L, &(vml_start){.thread_name = "main", .injected = true});
    return 0;
}
