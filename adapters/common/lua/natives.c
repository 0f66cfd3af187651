#include "natives.h"

#include "../maps.h"
#include "search.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vmscope/walks.h>

enum { MAX_SCANS = 4096 };

typedef struct native {
    vms_fn fn;           /* 0 until it is asked for. */
    unsigned scan;       /* The one that found `name`. Later ones find only aliases. */
    const void *closure; /* One that has upvalues, if that scan found any. */
    bool is_family;      /* It found several, and each does something else. */
    char name[VML_NAME_SIZE];
} native;

/* What identifies the C function at `index`: its address, or for one of LuaJIT's built-ins, which
 * have none, its object. */
static uintptr_t key_at(lua_State *L, int index) {
    lua_CFunction function = lua_tocfunction(L, index);
    return function ? (uintptr_t)function : (uintptr_t)lua_topointer(L, index);
}

static native *entry_for(vml_natives *natives, uintptr_t key) {
    native *entry = (native *)(uintptr_t)vms_map_get(&natives->known, key, 0);
    if (entry)
        return entry;
    entry = calloc(1, sizeof *entry);
    pthread_mutex_lock(&natives->lock);
    bool kept = entry && vms_map_put(&natives->known, key, 0, (uintptr_t)entry);
    pthread_mutex_unlock(&natives->lock);
    if (kept)
        return entry;
    free(entry);
    return NULL;
}

/* A function is known by its code. Closures that share their code, as HAProxy's fetches do,
 * therefore get none of their names. */
static void learn(vml_natives *natives, uintptr_t key, const void *closure, const vml_path *path) {
    native *entry = entry_for(natives, key);
    if (!entry || (entry->name[0] && entry->scan != natives->scans))
        return;
    entry->scan = natives->scans;
    pthread_mutex_lock(&natives->lock);
    if (closure && entry->closure && closure != entry->closure && *path->owner &&
        !entry->is_family) {
        entry->is_family = true;
        entry->name[0] = '\0';
    }
    entry->closure = closure ? closure : entry->closure;
    if (!entry->is_family)
        vml_prefer_path(entry->name, path);
    else if (*path->owner)
        vml_prefer_path(entry->name, &(vml_path){path->owner, path->separator, "*"});
    pthread_mutex_unlock(&natives->lock);
    if (entry->fn && entry->name[0])
        vms_fn_describe(entry->fn, entry->name, NULL, 0);
}

static void learn_export(void *context, lua_State *L, const vml_path *path) {
    if (!lua_iscfunction(L, -1))
        return;
    /* LuaJIT's built-ins have upvalues too, and no code to share. */
    bool is_closure = lua_tocfunction(L, -1) && lua_getupvalue(L, -1, 1);
    lua_pop(L, is_closure);
    learn(context, key_at(L, -1), is_closure ? lua_topointer(L, -1) : NULL, path);
}

void vml_natives_scan(vml_natives *natives, lua_State *L) {
    natives->scans++;
    natives->wants_scan = false;
    vml_each_export(L, learn_export, natives);
}

void vml_native_name(vml_natives *natives, uintptr_t key, const char *name) {
    learn(natives, key, NULL, &(vml_path){"", "", name});
}

vms_fn vml_native_exported_fn(vml_natives *natives, uintptr_t key) {
    char name[VML_NAME_SIZE] = "";
    pthread_mutex_lock(&natives->lock);
    const native *entry = (const native *)(uintptr_t)vms_map_get(&natives->known, key, 0);
    if (entry)
        memcpy(name, entry->name, sizeof name);
    pthread_mutex_unlock(&natives->lock);
    return name[0] ? vms_fn_intern(VMS_KIND_NATIVE, name, NULL, 0) : 0;
}

bool vml_native_is_nameless(vms_fn fn) {
    const char *name = vms_fn_get(fn).name;
    return name && strstr(name, "0x");
}

vms_fn vml_native_fn(vml_natives *natives, uintptr_t key, lua_State *L, lua_Debug *frame) {
    int saved_errno = errno;
    native *entry = entry_for(natives, key);
    if (entry && !entry->fn && !entry->name[0] && L && natives->scans < MAX_SCANS)
        vml_natives_scan(natives, L);
    if (entry && !entry->fn && entry->name[0]) {
        entry->fn = vms_fn_intern(VMS_KIND_NATIVE, entry->name, NULL, 0);
        vms_fn_runs_at(entry->fn, key);
    } else if (entry && !entry->fn) {
        entry->fn = vms_fn_from_symbol((const void *)key);
        natives->wants_scan = true;
        if (L && vml_native_is_nameless(entry->fn) && lua_getinfo(L, "n", frame) && frame->name &&
            !strchr("?(", frame->name[0]))
            vms_fn_describe(entry->fn, frame->name, NULL, 0);
    }
    errno = saved_errno;
    return entry ? entry->fn : VMS_FN_UNKNOWN;
}

/* Library functions that return a C function, which no table holds. */
static void learn_iterators(vml_natives *natives, lua_State *L) {
    static const struct {
        const char *module, *maker, *name;
        int tables, strings; /* The arguments that it needs. */
    } iterators[] = {
        {"_G", "ipairs", "ipairs iterator", 1, 0},
        {"_G", "pairs", "next", 1, 0},
        {"string", "gmatch", "string.gmatch iterator", 0, 2},
        {"utf8", "codes", "utf8.codes iterator", 0, 1},
        {"io", "lines", "io.lines iterator", 0, 0},
    };
    int top = lua_gettop(L);
    for (size_t i = 0; i < sizeof iterators / sizeof *iterators; i++, lua_settop(L, top)) {
        vml_push_module(L, iterators[i].module);
        vml_raw_field(L, -1, iterators[i].maker);
        if (!lua_iscfunction(L, -1))
            continue;
        if (iterators[i].tables)
            lua_newtable(L);
        for (int n = 0; n < iterators[i].strings; n++)
            lua_pushliteral(L, "");
        if (lua_pcall(L, lua_gettop(L) - top - 2, 1, 0) == 0 && lua_iscfunction(L, -1))
            vml_native_name(natives, key_at(L, -1), iterators[i].name);
    }
}

static void learn_searchers(vml_natives *natives, lua_State *L) {
    const char *field = LUA_VERSION_NUM == 501 ? "loaders" : "searchers";
    vml_push_module(L, "package");
    bool present = vml_raw_field(L, -1, field) == LUA_TTABLE;
    for (int i = 1; present; i++) {
        lua_rawgeti(L, -1, i);
        present = !lua_isnil(L, -1);
        if (lua_iscfunction(L, -1)) {
            char name[VML_NAME_SIZE];
            snprintf(name, sizeof name, "package.%s[%d]", field, i);
            vml_native_name(natives, key_at(L, -1), name);
        }
        lua_pop(L, 1);
    }
    lua_pop(L, 2);
}

void vml_natives_open(vml_natives *natives, lua_State *L) {
    *natives = (vml_natives){.lock = PTHREAD_MUTEX_INITIALIZER};
    vml_natives_scan(natives, L);
    if (lua_checkstack(L, LUA_MINSTACK)) {
        learn_iterators(natives, L);
        learn_searchers(natives, L);
    }
}

void vml_natives_close(vml_natives *natives) { map_free_all(&natives->known); }
