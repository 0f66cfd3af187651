#include "identity.h"

#include <lualib.h>
#include <stdio.h>
#include <string.h>

/* A function that came with each runtime, or NULL. The headers here may not declare it. */
#define MARKER(name, symbol) extern void name(void) __asm__(symbol) __attribute__((weak))
MARKER(marks_luajit, "luaJIT_setmode");
MARKER(marks_55, "luaL_makeseed");
MARKER(marks_54, "lua_newuserdatauv");
MARKER(marks_53, "lua_rotate");
MARKER(marks_52, "lua_callk");

static const char *running_runtime(void) {
    return marks_luajit ? "luajit/2.1"
           : marks_55   ? "lua/5.5"
           : marks_54   ? "lua/5.4"
           : marks_53   ? "lua/5.3"
           : marks_52   ? "lua/5.2"
                        : "lua/5.1";
}

void vml_require_own_runtime(lua_State *L) {
    char own[sizeof "luajit/2.1"];
#ifdef LUA_JITLIBNAME
    strcpy(own, "luajit/2.1");
#else
    snprintf(own, sizeof own, "lua/5.%d", LUA_VERSION_NUM % 100);
#endif
    const char *running = running_runtime();
    /* The loader looks for the start of this message, to know an object that holds an adapter. */
    if (strcmp(own, running) != 0)
        luaL_error(L,
                   "vmscope: this is the module in lib/vmscope/%s, which is for another runtime. "
                   "Put lib/vmscope/%s/?.so in LUA_CPATH instead",
                   own, running);
}
