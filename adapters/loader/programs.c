/* What can be told of a program before it starts. */
#include <string.h>

#include "loader.h"

bool loader_is_named_like_runtime(const char *path) {
    static const char stems[][8] = {"luajit", "lua", "ruby", "python"};
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (size_t i = 0; i < sizeof stems / sizeof *stems; i++) {
        size_t length = strlen(stems[i]);
        if (strncmp(name, stems[i], length) != 0)
            continue;
        const char *version = name + length + (name[length] == '-');
        return !name[length] || (*version >= '0' && *version <= '9');
    }
    return false;
}
