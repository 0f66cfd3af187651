/* Tells which runtime, and which version of it, from the symbols that it exports. */
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "loader.h"

static bool identify_lua(const void *caller, loader_runtime *runtime) {
    /* A function that came with each version, newest first. */
    static const char markers[][20] = {"luaL_makeseed", "lua_newuserdatauv", "lua_rotate",
                                       "lua_callk", "lua_getfenv"};
    const void *inside = loader_symbol(caller, "luaJIT_setmode");
    if (inside && loader_symbol(caller, "luaJIT_profile_start")) {
        *runtime = (loader_runtime){LOADER_LUAJIT, "LuaJIT 2.1", "luajit/2.1/vmscope.so",
                                    .inside = inside};
        return true;
    }
    if (inside) {
        *runtime = (loader_runtime){LOADER_LUAJIT, "LuaJIT 2.0", "luajit/2.0/vmscope.so", "2.1",
                                    .inside = inside};
        return true;
    }
    for (int minor = 5; minor >= 1; minor--) {
        if (!(inside = loader_symbol(caller, markers[5 - minor])))
            continue;
        *runtime = (loader_runtime){.language = LOADER_LUA, .inside = inside};
        snprintf(runtime->title, sizeof runtime->title, "Lua 5.%d", minor);
        snprintf(runtime->adapter, sizeof runtime->adapter, "lua/5.%d/vmscope.so", minor);
        return true;
    }
    return false;
}

static bool identify_ruby(const void *caller, loader_runtime *runtime) {
    const int *version = loader_symbol(caller, "ruby_api_version");
    if (!version)
        return false;
    int major = version[0], minor = version[1];
    *runtime = (loader_runtime){.language = LOADER_RUBY,
                                .oldest = major * 100 + minor < 301 ? "3.1" : NULL,
                                .inside = version};
    snprintf(runtime->title, sizeof runtime->title, "Ruby %d.%d", major, minor);
    snprintf(runtime->adapter, sizeof runtime->adapter, "ruby/%d.%d/vmscope_native.so", major,
             minor);
    return true;
}

static bool identify_python(const void *caller, loader_runtime *runtime) {
    const char *(*describe)(void) = loader_symbol(caller, "Py_GetVersion");
    if (!describe)
        return false;
    /* Py_GetVersion fills a buffer, which another thread may be reading, so it is for the versions
     * that lack the number. */
    const unsigned long *number = loader_symbol(caller, "Py_Version");
    char *rest = NULL;
    int major = number ? (int)(*number >> 24) : (int)strtol(describe(), &rest, 10);
    int minor = number ? (int)(*number >> 16 & 0xff) : (int)strtol(rest + 1, NULL, 10);
    const char *flags = loader_symbol(caller, "_Py_DecRefShared") ? "t" : "";
    *runtime = (loader_runtime){
        .language = LOADER_PYTHON, .inside = describe, .is_too_new = major * 100 + minor > 315};
    if (!number || (*flags && minor < 14))
        runtime->oldest = *flags ? "3.14t" : "3.11";
    snprintf(runtime->title, sizeof runtime->title, "Python %d.%d%s", major, minor, flags);
    snprintf(runtime->adapter, sizeof runtime->adapter, "python/%d.%d%s/_vmscope.so", major, minor,
             flags);
    return true;
}

bool loader_identify_as(loader_language language, const void *caller, loader_runtime *runtime) {
    return language == LOADER_PYTHON ? identify_python(caller, runtime)
           : language == LOADER_RUBY ? identify_ruby(caller, runtime)
                                     : identify_lua(caller, runtime);
}

static bool identify_any(const void *caller, loader_runtime *runtime) {
    return identify_python(caller, runtime) || identify_ruby(caller, runtime) ||
           identify_lua(caller, runtime);
}

typedef struct object_search {
    size_t to_skip;
    const void *address;
} object_search;

static int take_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    object_search *search = context;
    if (search->to_skip--)
        return 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            search->address = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    return 1;
}

bool loader_identify(const void *caller, loader_runtime *runtime) {
    if (caller)
        return identify_any(caller, runtime);
    /* One object in each pass: dlopen inside the callback would take two locks in the wrong order.
     */
    for (size_t position = 0;; position++) {
        object_search search = {.to_skip = position};
        if (!dl_iterate_phdr(take_object, &search))
            return false;
        if (identify_any(search.address, runtime))
            return true;
    }
}
