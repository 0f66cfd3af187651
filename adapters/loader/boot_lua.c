/* The `lua` and `luajit` commands are given boot.lua as their LUA_INIT. */
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "boot.h"
#include "loader.h"
#include "program_kinds.h"

static atomic_bool init_is_withheld;

void loader_withhold_lua_init(void) { init_is_withheld = true; }

/* Only the first read is the command's. Later ones are those of boot.lua and of the program. */
static const char *offer_boot_script(const void *caller) {
    loader_runtime runtime;
    if (init_is_withheld || !loader_identify_as(LOADER_LUA, caller, &runtime) ||
        atomic_exchange(&init_is_withheld, true) || !loader_open_adapter(&runtime))
        return NULL;
    char path[PATH_MAX], *value;
    return loader_find_script("lua/boot.lua", path) && asprintf(&value, "@%s", path) > 0 ? value
                                                                                         : NULL;
}

/* Every Lua reads LUA_PATH as it opens its package library, so that shows one without symbols. A
 * program that has linked the recorder as well needs no help from the loader. */
static void report_if_hidden(const void *caller) {
    static _Atomic(const void *) examined;
    static atomic_bool reported;
    loader_runtime runtime;
    if (reported || atomic_exchange(&examined, caller) == caller ||
        loader_identify_as(LOADER_LUA, caller, &runtime) ||
        !loader_object_has_text(caller, "no field package.preload[") ||
        loader_object_has_text(caller, "VMSCOPE_RUN") || atomic_exchange(&reported, true))
        return;
    loader_missed("%s", program_hidden_lua);
}

const char *boot_lua(const char *name, const char *value, const void *caller) {
    if (strncmp(name, "LUA_PATH", strlen("LUA_PATH")) == 0)
        report_if_hidden(caller);
    const char *script =
        strncmp(name, "LUA_INIT", strlen("LUA_INIT")) == 0 ? offer_boot_script(caller) : NULL;
    return script ? script : value;
}
