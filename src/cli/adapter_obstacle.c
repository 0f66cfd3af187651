#include "cli/adapter_obstacle.h"

#include <string.h>

#include "cli/launch/runtimes.h"

/* The versions that each adapter supports. They must agree with the adapters' CMake files. */
static const struct {
    const char *implementation, *oldest, *newest; /* NULL for no limit. */
} supported[] = {
    {"Lua", "5.1", "5.5"},
    {"LuaJIT", "2.1", "2.1"},
    {"Ruby", "3.1", NULL},
    {"Python", "3.11", "3.15"},
    {"free-threaded Python", "3.14", "3.15"},
    {"MoarVM", "2022.12", "2022.12"},
};

static char **ask(const char *executable) {
    const known_runtime *kind = runtime_of(executable);
    if (!kind->question)
        return NULL;
    char *command[] = {(char *)executable, (char *)kind->empty_program[0], (char *)kind->question,
                       NULL};
    g_autofree char *answer = NULL;
    int status;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &answer, NULL,
                      &status, NULL) ||
        status != 0)
        return NULL;
    return g_strsplit(answer, "\n", -1);
}

static char *judge(const char *implementation, const char *version, const char *header) {
    for (size_t i = 0; i < G_N_ELEMENTS(supported); i++) {
        if (strcmp(implementation, supported[i].implementation) != 0)
            continue;
        if (strverscmp(version, supported[i].oldest) < 0)
            return g_strdup_printf("%s %s is too old: the oldest that vmscope supports is %s",
                                   implementation, version, supported[i].oldest);
        if (supported[i].newest && strverscmp(version, supported[i].newest) > 0)
            return g_strdup_printf("%s %s is too new: the newest that this vmscope supports is %s",
                                   implementation, version, supported[i].newest);
        if (*header && !g_file_test(header, G_FILE_TEST_EXISTS))
            return g_strdup_printf("its C headers are needed to build an adapter, and %s is "
                                   "missing. Install its development package first",
                                   header);
        return NULL;
    }
    return g_strdup_printf("vmscope does not support %s", implementation);
}

char *adapter_obstacle(const char *executable) {
    g_auto(GStrv) lines = ask(executable);
    /* Start-up files may print first, and the last line is empty. */
    guint count = lines ? g_strv_length(lines) : 0;
    return count >= 4 ? judge(lines[count - 4], lines[count - 3], lines[count - 2]) : NULL;
}
