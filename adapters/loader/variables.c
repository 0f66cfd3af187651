#include <string.h>
#include <unistd.h>

#include "loader.h"

const char *loader_variable(const char *name) {
    size_t length = strlen(name);
    for (char **entry = environ; length && entry && *entry; entry++)
        if (**entry == *name && strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

void loader_withhold_lua_init(void) {}
