#include "cli/launch/obstacles.h"

#include <stdbool.h>
#include <string.h>

#include "cli/launch/preload.h"
#include "cli/launch/runtimes.h"

static bool has_text(GMappedFile *file, const char *text) {
    return memmem(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), text,
                  strlen(text));
}

const char *obstacle_in(const char *program) {
    g_autofree char *path = g_find_program_in_path(program);
    g_autoptr(GMappedFile) file = path ? g_mapped_file_new(path, FALSE, NULL) : NULL;
    if (!file || !g_mapped_file_get_length(file))
        return NULL;
    /* Every version of Lua and LuaJIT has this message. A program that links the recorder starts
     * it when it likes. */
    bool has_lua = has_text(file, "attempt to compare two %s values");
    if (!(has_lua || runtime_of(path)) || has_text(file, "VMSCOPE_RUN"))
        return NULL;
    const char *(*examine)(const char *path, bool has_hidden_lua) =
        preload_function("vmscope_loader_obstacle");
    return examine ? examine(path, has_lua && !has_text(file, "lua_gettop")) : NULL;
}
