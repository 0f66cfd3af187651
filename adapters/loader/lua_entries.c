/* Stands in for the functions that make a Lua state and open its libraries. A shared Lua's callers
 * reach the exported ones. A Lua that the program itself holds and exports gets detours. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/auxv.h>

#include "loader.h"
#include "lua_binding.h"
#include "lua_detour.h"
#include "lua_states.h"
#include "programs.h"

#define CALLER __builtin_return_address(0)

/* The arguments are those of the version that has most. Other functions ignore the rest. */
typedef lua_State *state_maker(void *allocator, void *data, unsigned seed);
typedef void library_opener(lua_State *L, int opened, int preloaded);

enum { NEW_STATE, NEW_PLAIN_STATE, OPEN_LIBRARIES, OPEN_SELECTED_LIBRARIES, ENTRY_COUNT };

static const char names[ENTRY_COUNT][24] = {"lua_newstate", "luaL_newstate", "luaL_openlibs",
                                            "luaL_openselectedlibs"};

/* For a Lua in the program: each function's address, and the code that now does its work. */
static void *own_functions[ENTRY_COUNT], *own_originals[ENTRY_COUNT];

/* luaL_newstate calls lua_newstate, and only the outer call shows who wants the state. */
static _Thread_local bool is_making_state;

extern void lua_gettop(void) __attribute__((weak));

static lua_State *make_state(const void *caller, const void *function, state_maker *original,
                             void *allocator, void *data, unsigned seed) {
    bool is_inner = is_making_state;
    is_making_state = true;
    lua_State *L = original ? original(allocator, data, seed) : NULL;
    is_making_state = is_inner;
    if (!is_inner)
        loader_lua_created(L, caller, function);
    return L;
}

static lua_State *make_shared_state(int entry, const void *caller, void *allocator, void *data,
                                    unsigned seed) {
    void *function = loader_lua_binding(caller, names[entry]);
    return make_state(caller, function, (state_maker *)function, allocator, data, seed);
}

static void open_libraries(const void *caller, const void *function, library_opener *original,
                           lua_State *L, int opened, int preloaded) {
    if (!original)
        return;
    original(L, opened, preloaded);
    loader_lua_opened(L, caller, function);
}

static void open_shared_libraries(int entry, const void *caller, lua_State *L, int opened,
                                  int preloaded) {
    void *function = loader_lua_binding(caller, names[entry]);
    open_libraries(caller, function, (library_opener *)function, L, opened, preloaded);
}

LOADER_EXPORT lua_State *lua_newstate(void *allocator, void *data, unsigned seed);
LOADER_EXPORT lua_State *luaL_newstate(void);
LOADER_EXPORT void luaL_openlibs(lua_State *L);
LOADER_EXPORT void luaL_openselectedlibs(lua_State *L, int opened, int preloaded);

lua_State *lua_newstate(void *allocator, void *data, unsigned seed) {
    return make_shared_state(NEW_STATE, CALLER, allocator, data, seed);
}

lua_State *luaL_newstate(void) { return make_shared_state(NEW_PLAIN_STATE, CALLER, NULL, NULL, 0); }

void luaL_openlibs(lua_State *L) { open_shared_libraries(OPEN_LIBRARIES, CALLER, L, 0, 0); }

void luaL_openselectedlibs(lua_State *L, int opened, int preloaded) {
    open_shared_libraries(OPEN_SELECTED_LIBRARIES, CALLER, L, opened, preloaded);
}

#define OWN(entry) CALLER, own_functions[entry], own_originals[entry]

static lua_State *own_newstate(void *allocator, void *data, unsigned seed) {
    return make_state(OWN(NEW_STATE), allocator, data, seed);
}

static lua_State *own_plain_newstate(void) {
    return make_state(OWN(NEW_PLAIN_STATE), NULL, NULL, 0);
}

static void own_openlibs(lua_State *L) { open_libraries(OWN(OPEN_LIBRARIES), L, 0, 0); }

static void own_openselectedlibs(lua_State *L, int opened, int preloaded) {
    open_libraries(OWN(OPEN_SELECTED_LIBRARIES), L, opened, preloaded);
}

static void catch_own_lua(const void *executable) {
    void (*const replacements[ENTRY_COUNT])(void) = {
        (void (*)(void))own_newstate, (void (*)(void))own_plain_newstate,
        (void (*)(void))own_openlibs, (void (*)(void))own_openselectedlibs};
    loader_detour detours[ENTRY_COUNT];
    Dl_info object;
    void *global_scope = dlopen(NULL, RTLD_LAZY); /* RTLD_DEFAULT would begin with the loader. */
    for (int i = 0; i < ENTRY_COUNT; i++) {
        void *function = dlsym(global_scope, names[i]);
        if (function && dladdr(function, &object) && object.dli_fbase == executable)
            own_functions[i] = function;
        detours[i] = (loader_detour){own_functions[i], replacements[i], &own_originals[i]};
    }
    /* The `lua` command still has LUA_INIT. */
    if (!loader_lay_detours(executable, detours, ENTRY_COUNT) &&
        !program_is_named_like_runtime(program_invocation_name))
        loader_missed("its Lua is linked statically, and the program's code cannot be redirected "
                      "here. Link it with a shared Lua, or have it call vms_lua_attach");
}

/* Every process runs this, so one without Lua must leave at the first test. A program that is not
 * position-independent may offer a stub as the address of a shared Lua's function. */
__attribute__((constructor)) static void look_for_own_lua(void) {
    if (!lua_gettop || !loader_is_under_run())
        return;
    int saved_errno = errno;
    Dl_info executable, lua;
    const ElfW(Sym) *symbol = NULL;
    if (dladdr((const void *)getauxval(AT_PHDR), &executable) &&
        dladdr1((const void *)lua_gettop, &lua, (void **)&symbol, RTLD_DL_SYMENT) &&
        lua.dli_fbase == executable.dli_fbase && symbol && symbol->st_shndx != SHN_UNDEF &&
        !loader_lua_has_adapter((const void *)lua_gettop))
        catch_own_lua(executable.dli_fbase);
    errno = saved_errno;
}
