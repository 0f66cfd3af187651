#include "cli/launch/environment.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "cli/installation.h"
#include "cli/launch/preload.h"
#include "cli/launch/recorder_options.h"
#include "cli/launch/runtimes.h"

static char *variable_of(const char *option) {
    g_autofree char *upper = g_ascii_strup(option, -1);
    return g_strconcat("VMSCOPE_", g_strdelimit(upper, "-", '_'), NULL);
}

char **environment_with_option(char **environment, const char *name, const char *value) {
    g_autofree char *variable = variable_of(name);
    return value ? g_environ_setenv(environment, variable, value, TRUE)
                 : g_environ_unsetenv(environment, variable);
}

static char **add_to_list(char **environment, const injection *how, const char *value) {
    const char *old = g_environ_getenv(environment, how->variable);
    g_auto(GStrv) items = g_strsplit(old ? old : "", how->separator, -1);
    if (g_strv_contains((const char *const *)items, value))
        return environment;
    g_autofree char *joined = !*items ? g_strdup(value)
                              : how->method == INJECT_FIRST
                                  ? g_strjoin(how->separator, value, old, NULL)
                                  : g_strjoin(how->separator, old, value, NULL);
    return g_environ_setenv(environment, how->variable, joined, TRUE);
}

static char **replace(char **environment, const injection *how, const char *value) {
    const char *old = g_environ_getenv(environment, how->variable);
    /* Inside another run the value is already a boot script, which must not chain to itself. */
    bool ours = old && g_environ_getenv(environment, "VMSCOPE_RUN") &&
                g_str_has_suffix(old, strchr(how->value, '/'));
    if (!ours) {
        g_autofree char *saved = g_strconcat("user-", how->variable, NULL);
        environment = environment_with_option(environment, saved, old);
    }
    return g_environ_setenv(environment, how->variable, value, TRUE);
}

static char **inject(char **environment, const injection *how, const char *root) {
    g_autoptr(GString) value = g_string_new(how->value);
    g_string_replace(value, "ROOT", root, 1);
    return (how->method == INJECT_REPLACE ? replace : add_to_list)(environment, how, value->str);
}

/* NULL if none has it. The runtime must then be left alone, or it would refuse to start. */
static const char *root_with_boot_script(const runtime *subject, const char *const *roots) {
    for (; *roots; roots++) {
        g_autofree char *script = g_build_filename(*roots, subject->boot_script, NULL);
        if (g_file_test(script, G_FILE_TEST_EXISTS))
            break;
    }
    return *roots;
}

static char **inject_all(char **environment, const char *const *roots) {
    /* Runtimes may share a variable, and a second injection would save the first as the user's. */
    g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
    for (const runtime *each = runtimes; each->name; each++) {
        const char *root = root_with_boot_script(each, roots);
        for (const injection *how = each->injections; root && how->variable; how++)
            if (g_hash_table_add(done, (char *)how->variable))
                environment = inject(environment, how, root);
    }
    return environment;
}

char **environment_for_run(uint64_t run_id, const char *profile) {
    char **environment = g_get_environ();
    for (const recorder_option *option = recorder_options; option->name; option++)
        environment = environment_with_option(environment, option->name, NULL);
    environment = environment_with_option(environment, "output", profile);
    g_autofree char *id = g_strdup_printf("%016" PRIx64, run_id);

    g_autofree char *root = installation_adapters();
    g_autofree char *user_root = installation_user_adapters();
    environment = preload_add(environment);
    environment = inject_all(environment, (const char *[]){root, user_root, NULL});
    return environment_with_option(environment, "run", id);
}
