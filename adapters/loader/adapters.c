/* Finds and opens the adapter for a runtime, or reports why this process goes without. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../../src/processor/machine.h"
#include "loader.h"
#include "programs.h"

bool loader_find_file(const char *name, char *path) {
    const char *roots = loader_variable("VMSCOPE_ADAPTERS");
    for (const char *root = roots ? roots : ""; *root; root += *root == ':') {
        int length = (int)strcspn(root, ":");
        if (length && snprintf(path, PATH_MAX, "%.*s/%s", length, root, name) < PATH_MAX &&
            access(path, R_OK) == 0)
            return true;
        root += length;
    }
    return false;
}

bool loader_find_script(const char *name, char *path) {
    if (loader_find_file(name, path))
        return true;
    loader_missed("vmscope's %s is missing. Install vmscope again", name);
    return false;
}

/* The recorder deals with a profile that is gone, and with every other error. */
static bool may_write_profile(void) {
    const char *profile = loader_variable("VMSCOPE_OUTPUT");
    if (!profile || access(profile, R_OK | W_OK) == 0 || errno != EACCES)
        return true;
    loader_missed("it runs as user %u, who may not write the profile. Change user before "
                  "'vmscope run', or give -o a file that this user may write",
                  (unsigned)getuid());
    return false;
}

static void report_no_adapter(const loader_runtime *runtime) {
    char path[PATH_MAX] = "";
    bool is_interpreter = readlink("/proc/self/exe", path, sizeof path - 1) > 0 &&
                          program_is_named_like_runtime(path);
    const char *quote = strchr(path, ' ') ? "'" : "";
    if (runtime->is_too_new)
        loader_missed("%s is newer than this vmscope. Upgrade vmscope", runtime->title);
    else if (is_interpreter)
        loader_missed("there is no adapter for %s. Build one with: vmscope build-adapter %s%s%s",
                      runtime->title, quote, path, quote);
    else
        loader_missed("there is no adapter for %s. Build one by giving 'vmscope build-adapter' an "
                      "interpreter of that version",
                      runtime->title);
}

void loader_make_global(const void *inside) {
    struct link_map *object = NULL;
    if (dladdr1(inside, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0])
        dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}

void *loader_open_adapter(const loader_runtime *runtime) {
    if (runtime->oldest) {
        loader_missed("%s is too old. Use %s or later", runtime->title, runtime->oldest);
        return NULL;
    }
    if (!VMS__HAS_HOTSPOT_AND_MOAR &&
        (runtime->language == LOADER_JVM || runtime->language == LOADER_MOAR)) {
        loader_missed("%s cannot be recorded on " VMS__PROCESSOR_NAME, runtime->title);
        return NULL;
    }
    if (!may_write_profile())
        return NULL;
    char path[PATH_MAX];
    if (!loader_find_file(runtime->adapter, path)) {
        report_no_adapter(runtime);
        return NULL;
    }
    loader_make_global(runtime->inside);
    loader_prepare_for_exec();
    void *adapter = dlopen(path, RTLD_NOW);
    if (!adapter)
        loader_missed("the adapter for %s does not load (%s). Build one with 'vmscope "
                      "build-adapter'",
                      runtime->title, dlerror());
    return adapter;
}
