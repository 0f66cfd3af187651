/* Each runtime reads its start-up variables with getenv, wherever it was loaded from. The loader
 * answers those reads with values that lead to a boot script. The environment itself stays as the
 * user or a wrapper set it, and that is what the program and its children see. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "boot.h"
#include "loader.h"

const char *loader_after(const char *start, const char *text) {
    while (*start && *start == *text)
        start++, text++;
    return *start ? NULL : text;
}

char *const *loader_entry(char *const *environment, const char *name) {
    for (char *const *entry = environment; *name && entry && *entry; entry++) {
        const char *rest = loader_after(name, *entry);
        if (rest && *rest == '=')
            return entry;
    }
    return NULL;
}

const char *loader_variable(const char *name) {
    char *const *entry = loader_entry(environ, name);
    return entry ? loader_after(name, *entry) + 1 : NULL;
}

/* Every getenv of every process comes here, and most leave at the first letter. */
static boot_answer *answer_for(const char *name) {
    switch (*name) {
    case 'L':
        return loader_after("LUA_", name) ? boot_lua : NULL;
    case 'R':
        return loader_after("RUBY", name) ? boot_ruby : NULL;
    case 'P':
        return loader_after("PYTHONPATH", name) ? boot_old_python : NULL;
    case '_':
        return loader_after("__PYVENV_LAUNCHER__", name) ? boot_python
               : loader_after("_JAVA_SR_SIGNUM", name)   ? boot_jvm_signal
                                                         : NULL;
    case 'J':
        return loader_after("JAVA_TOOL_OPTIONS", name) ? boot_jvm : NULL;
    case 'O': /* OpenJ9 reads this one first, and is reported. */
        return loader_after("OPENJ9_JAVA_OPTIONS", name) ? boot_jvm : NULL;
    default:
        return NULL;
    }
}

LOADER_EXPORT char *getenv(const char *name) {
    const char *value = loader_variable(name);
    boot_answer *answer = answer_for(name);
    if (answer && loader_is_under_run()) {
        int saved = errno;
        value = answer(name, value, __builtin_return_address(0));
        errno = saved;
    }
    return (char *)value;
}

/* AddressSanitizer refuses to start behind a preloaded library, for fear that it replaces malloc.
 * `vmscope run` puts the same in ASAN_OPTIONS, for a program that has this function itself. */
LOADER_EXPORT const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }
