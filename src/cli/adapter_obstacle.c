#include "cli/adapter_obstacle.h"

#include <string.h>

#include "cli/launch/runtimes.h"

/* Each prints a line for its implementation, one for its version, and one for the header that an
 * adapter needs if it knows that. Releases of any age must be able to run them. */
static const char lua_question[] =
    "print(((jit and jit.version or _VERSION):gsub('^(%S+) (%d+%.%d+).*', '%1\\n%2\\n')))";
static const char ruby_question[] =
    "require 'rbconfig'; puts RUBY_ENGINE == 'ruby' ? 'Ruby' : RUBY_ENGINE, "
    "RUBY_VERSION[/\\d+.\\d+/], RbConfig::CONFIG['rubyhdrdir'].to_s + '/ruby.h'";
static const char python_question[] =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "import platform, sysconfig\n"
    "flags = getattr(sys, 'abiflags', '')\n"
    "print('a debug build of ' * ('d' in flags) + 'free-threaded ' * ('t' in flags)\n"
    "      + platform.python_implementation().replace('CPython', 'Python'))\n"
    "print('%d.%d' % sys.version_info[:2])\n"
    "print(sysconfig.get_path('include') + '/Python.h')\n";

/* These agree with the CMake files of the adapters. */
static const struct {
    const char *implementation, *oldest, *newest; /* NULL for no limit. */
} supported[] = {
    {"Lua", "5.1", "5.5"},
    {"LuaJIT", "2.1", "2.1"},
    {"Ruby", "3.1", NULL},
    {"Python", "3.11", "3.15"},
    {"free-threaded Python", "3.14", "3.15"},
};

static char **ask(const char *executable) {
    const runtime *kind = runtime_of(executable);
    const char *question = !strcmp(kind->name, "python") ? python_question
                           : !strcmp(kind->name, "ruby") ? ruby_question
                                                         : lua_question;
    char *command[] = {(char *)executable, (char *)kind->evaluate_option, (char *)question, NULL};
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
