#include "cli/launch/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/installation.h"
#include "processor/machine.h"

#define LOADER "vmscope-loader.so"

/* adapters/loader/CMakeLists.txt says what the folders are for. */
#if defined(__GLIBC__) && VMS__PROCESSOR_IS_KNOWN
#define PRELOADED "preload/$PLATFORM/" LOADER
#else
#define PRELOADED LOADER
#endif

/* The dynamic linker splits its list at these, and has no way to quote them. */
#define SEPARATORS " :"

static bool can_be_listed(const char *path) { return !strpbrk(path, SEPARATORS "$"); }

/* Makes a folder that only this user can change. Anyone else who could change it would choose the
 * code that the command runs. */
static bool make_own_folder(const char *path) {
    struct stat about;
    return can_be_listed(path) && g_mkdir_with_parents(path, 0755) == 0 &&
           lstat(path, &about) == 0 && S_ISDIR(about.st_mode) && about.st_uid == geteuid() &&
           !(about.st_mode & (S_IWGRP | S_IWOTH));
}

static char *link_in(const char *folder, const char *target) {
    if (!make_own_folder(folder))
        return NULL;
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, target, -1);
    g_autofree char *link = g_strdup_printf("%s/%.16s", folder, digest);
    return symlink(target, link) == 0 || errno == EEXIST ? g_steal_pointer(&link) : NULL;
}

/* A name for `folder` that LD_PRELOAD can hold, for g_free; or NULL. It may be a link, which stays
 * after the run because the command's processes may outlive the run. */
static char *listable_name(const char *folder) {
    if (can_be_listed(folder))
        return g_strdup(folder);
    g_autofree char *at_home = g_build_filename(g_get_user_data_dir(), "vmscope/links", NULL);
    g_autofree char *temporary = g_strdup_printf("%s/vmscope-%u", g_get_tmp_dir(), geteuid());
    char *link = link_in(at_home, folder);
    return link ? link : link_in(temporary, folder);
}

static char **append(char **environment, const char *variable, const char *item) {
    const char *old = g_environ_getenv(environment, variable);
    g_auto(GStrv) items = g_strsplit(old ? old : "", ":", -1);
    if (g_strv_contains((const char *const *)items, item))
        return environment;
    g_autofree char *joined = *items ? g_strjoin(":", old, item, NULL) : g_strdup(item);
    return g_environ_setenv(environment, variable, joined, TRUE);
}

static char **add_adapters(char **environment, const char *folder) {
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return environment;
    g_autofree char *name = strchr(folder, ':') ? listable_name(folder) : g_strdup(folder);
    return name ? append(environment, "VMSCOPE_ADAPTERS", name) : environment;
}

/* Takes other copies of the loader out of LD_PRELOAD. An outer `vmscope run` may be of another
 * installation. */
static char **drop_other_loaders(char **environment) {
    const char *old = g_environ_getenv(environment, "LD_PRELOAD");
    if (!old || !strstr(old, LOADER))
        return environment;
    g_auto(GStrv) items = g_strsplit_set(old, SEPARATORS, -1);
    environment = g_environ_unsetenv(environment, "LD_PRELOAD");
    for (char **item = items; *item; item++)
        if (**item && !g_str_has_suffix(*item, "/" LOADER))
            environment = append(environment, "LD_PRELOAD", *item);
    return environment;
}

/* An installation without adapters has no loader until `build-adapter` makes one. */
static char *find_loader(void) {
    g_autofree char *root = installation_adapters();
    g_autofree char *user_root = installation_user_adapters();
    for (char **each = (char *[]){root, user_root, NULL}; *each; each++) {
        g_autofree char *path = g_build_filename(*each, LOADER, NULL);
        if (access(path, R_OK) == 0)
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* AddressSanitizer refuses to start behind a preloaded library. The user's own options win. */
static char **allow_sanitizer(char **environment) {
    static const char option[] = "verify_asan_link_order=0";
    const char *old = g_environ_getenv(environment, "ASAN_OPTIONS");
    if (old && strstr(old, option))
        return environment;
    g_autofree char *joined = g_strjoin(":", option, old, NULL);
    return g_environ_setenv(environment, "ASAN_OPTIONS", joined, TRUE);
}

char **preload_add(char **environment) {
    g_autofree char *root = installation_adapters();
    g_autofree char *user_root = installation_user_adapters();
    environment = add_adapters(add_adapters(environment, user_root), root);
    g_autofree char *loader = find_loader();
    if (!loader)
        return environment;
    g_autofree char *home = g_path_get_dirname(loader);
    g_autofree char *name = listable_name(home);
    if (!name) {
        cli_warn("cannot preload from %s, whose name has a space, a colon or a dollar sign, and "
                 "cannot make a link to it; set TMPDIR to a folder with a plain name",
                 home);
        return environment;
    }
    g_autofree char *entry = g_build_filename(name, PRELOADED, NULL);
    /* Last, because an allocator or a sanitizer of the user's must come first. */
    return allow_sanitizer(append(drop_other_loaders(environment), "LD_PRELOAD", entry));
}

void *preload_function(const char *name) {
    g_autofree char *path = find_loader();
    void *loader = path ? dlopen(path, RTLD_LAZY) : NULL;
    return loader ? dlsym(loader, name) : NULL;
}

void preload_execute(const char *file, char *const *words, char *const *environment) {
    __typeof__(&execvpe) checked = preload_function("execvpe");
    (checked ? checked : execvpe)(file, words, environment);
}
