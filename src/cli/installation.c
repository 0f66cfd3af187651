#include "cli/installation.h"

#include <glib.h>
#include <vmscope/base.h>

/* The executable is at the top of a build tree, and in bin/ of an installed one. */
static char *under_prefix(const char *path) {
    g_autofree char *executable = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(executable ? executable : ".");
    g_autofree char *built = g_build_filename(folder, "lib/vmscope", NULL);
    g_autofree char *prefix =
        g_file_test(built, G_FILE_TEST_IS_DIR) ? g_strdup(folder) : g_path_get_dirname(folder);
    return g_build_filename(prefix, path, NULL);
}

char *installation_adapters(void) { return under_prefix("lib/vmscope"); }

char *installation_sources(void) { return under_prefix("share/vmscope/source"); }

char *installation_library(void) { return under_prefix("lib/libvmscope.a"); }

char *installation_user_adapters(void) {
    return g_build_filename(g_get_user_data_dir(), "vmscope", VMS_VERSION, NULL);
}
