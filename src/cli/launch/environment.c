#include "cli/launch/environment.h"

#include <inttypes.h>

#include "cli/launch/preload.h"
#include "cli/launch/recorder_options.h"

static char *variable_of(const char *option) {
    g_autofree char *upper = g_ascii_strup(option, -1);
    return g_strconcat("VMSCOPE_", g_strdelimit(upper, "-", '_'), NULL);
}

char **environment_with_option(char **environment, const char *name, const char *value) {
    g_autofree char *variable = variable_of(name);
    return value ? g_environ_setenv(environment, variable, value, TRUE)
                 : g_environ_unsetenv(environment, variable);
}

char **environment_for_run(uint64_t run_id, const char *profile) {
    char **environment = g_get_environ();
    for (const recorder_option *option = recorder_options; option->name; option++)
        environment = environment_with_option(environment, option->name, NULL);
    environment = environment_with_option(environment, "output", profile);
    g_autofree char *id = g_strdup_printf("%016" PRIx64, run_id);
    return environment_with_option(preload_add(environment), "run", id);
}
