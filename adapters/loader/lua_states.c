#include "lua_states.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>

#include "loader.h"

/* Both adapters have this text, in every release, and a program need export nothing of them. */
static const char adapter_mark[] = "vmscope: this is the module in lib/vmscope/";

enum { REMEMBERED_OBJECTS = 8 };

typedef void state_taker(lua_State *L);

/* Threads may open the adapter at the same time, and then get the same handle. A lock here could be
 * wanted by a library's constructor, whose thread holds the lock that dlopen waits for. */
static _Atomic(void *) adapter;
static _Atomic(const void *) recorded_lua; /* The start of its object. */
static atomic_bool has_failed, has_reported_second_lua;

static const void *start_of_object(const void *address) {
    Dl_info object;
    return address && dladdr(address, &object) ? object.dli_fbase : NULL;
}

bool loader_lua_has_adapter(const void *address) {
    /* Each is the start of an object that has been searched, plus 1 if it has the mark. */
    static _Atomic uintptr_t answers[REMEMBERED_OBJECTS];
    static atomic_uint next;
    uintptr_t object = (uintptr_t)start_of_object(address);
    for (size_t i = 0; i < REMEMBERED_OBJECTS; i++) {
        uintptr_t answer = answers[i];
        if (answer / 2 == object / 2)
            return answer % 2;
    }
    bool is_marked = loader_object_has_text(address, adapter_mark);
    answers[next++ % REMEMBERED_OBJECTS] = object + is_marked;
    return is_marked;
}

/* An adapter takes Lua's functions from the global scope, so it can serve only the first Lua there.
 */
static bool is_first_lua(const void *function) {
    const void *own = start_of_object(function), *first = NULL;
    const void *global = recorded_lua ? NULL : start_of_object(loader_symbol(NULL, "lua_gettop"));
    atomic_compare_exchange_strong(&recorded_lua, &first, global ? global : own);
    Dl_info library;
    if (recorded_lua != own && !atomic_exchange(&has_reported_second_lua, true) &&
        dladdr(function, &library))
        loader_missed("it holds a second Lua, %s, and only the states of the first are recorded",
                      library.dli_fname);
    return recorded_lua == own;
}

static void *adapter_for(const void *function) {
    loader_runtime runtime;
    if (!is_first_lua(function))
        return NULL;
    if (adapter || has_failed || !loader_identify_as(LOADER_LUA, function, &runtime))
        return adapter;
    loader_withhold_lua_init();
    void *opened = loader_open_adapter(&runtime);
    if (opened && !dlsym(opened, "vmscope_lua_opened")) {
        loader_missed("the adapter for %s is from an older vmscope. Build it again with 'vmscope "
                      "build-adapter'",
                      runtime.title);
        dlerror();
        opened = NULL;
    }
    has_failed = !opened;
    adapter = opened;
    return opened;
}

static void hand_over(lua_State *L, const void *caller, const void *function, const char *entry) {
    int saved_errno = errno;
    /* A host may empty its environment after its first state. */
    bool is_wanted = L && (adapter || loader_is_under_run()) && !loader_lua_has_adapter(caller);
    void *handle = is_wanted ? adapter_for(function) : NULL;
    if (handle)
        ((state_taker *)dlsym(handle, entry))(L);
    errno = saved_errno;
}

void loader_lua_created(lua_State *L, const void *caller, const void *function) {
    hand_over(L, caller, function, "vmscope_lua_created");
}

void loader_lua_opened(lua_State *L, const void *caller, const void *function) {
    hand_over(L, caller, function, "vmscope_lua_opened");
}
