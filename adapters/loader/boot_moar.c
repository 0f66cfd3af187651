/* Every program that holds a MoarVM makes an instance, and then gives it a file of bytecode to run.
 * The adapter starts between the two. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "loader.h"

typedef struct MVMInstance MVMInstance;

#define SUPPORTED "2022.12"

enum { LONGEST_VERSION = 24 };

/* Such as "2022.12", or "2022.12-15-g6b456a6c0" between releases. */
static bool is_version(const char *text) {
    static const char pattern[] = "20##.##";
    size_t at = 0;
    for (; pattern[at]; at++)
        if (pattern[at] == '#' ? text[at] < '0' || text[at] > '9' : text[at] != pattern[at])
            return false;
    while (at < LONGEST_VERSION && text[at] > ' ' && text[at] != '/')
        at++;
    return !text[at];
}

/* MoarVM exports no version, but has it among its constants. */
static const char *find_version(const void *inside) {
    size_t size;
    const char *constants = loader_constants(inside, &size);
    for (size_t at = 1; at + LONGEST_VERSION < size; at++)
        if (!constants[at - 1] && is_version(constants + at))
            return constants + at;
    return NULL;
}

static void start_adapter(MVMInstance *instance, const void *inside) {
    const char *version = find_version(inside);
    if (!version) {
        loader_missed("its MoarVM does not say which version it is. Use a release of MoarVM");
        return;
    }
    int order = strcmp(version, SUPPORTED);
    loader_runtime runtime = {.language = LOADER_MOAR,
                              .oldest = order < 0 ? SUPPORTED : NULL,
                              .inside = inside,
                              .is_too_new = order > 0};
    snprintf(runtime.title, sizeof runtime.title, "MoarVM %s", version);
    snprintf(runtime.adapter, sizeof runtime.adapter, "moar/%s/vmscope.so", version);
    void *adapter = loader_open_adapter(&runtime);
    void (*start)(MVMInstance *) = adapter ? dlsym(adapter, "vmscope_moar_start") : NULL;
    if (start)
        start(instance);
}

LOADER_EXPORT void MVM_vm_run_file(MVMInstance *instance, const char *file) {
    static atomic_bool has_started;
    int saved = errno;
    void (*real)(MVMInstance *, const char *) =
        loader_symbol(__builtin_return_address(0), "MVM_vm_run_file");
    if (real && loader_is_under_run() && !atomic_exchange(&has_started, true))
        start_adapter(instance, (const void *)real);
    errno = saved;
    if (real)
        real(instance, file);
}
