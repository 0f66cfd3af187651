/* The agent that a JVM is given under `vmscope run`. HotSpot takes it for one that is linked in, so
 * the option needs no path, which could hold characters that options cannot. */
#include "agent.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "../linkage.h"
#include "../loader.h"
#include "announcement.h"
#include "archiving.h"
#include "vm_statics.h"

#define OPTION "-agentlib:vmscope"

enum { OLDEST_VERSION = 17 };

static void *jvm_library, *adapter_library;

/* Java 8 has no modules, and its HotSpot has a number of its own: 25. */
static int java_version(void) {
    const int *major = vm_static(jvm_library, "Abstract_VM_Version", "_vm_major_version");
    return major && dlsym(jvm_library, "JVM_DefineModule") ? *major : 0;
}

static const char *find_obstacle(const void *jvm) {
    const char *name = object_at(jvm)->l_name;
    jvm_library = dlopen(*name ? name : NULL, RTLD_LAZY | RTLD_NOLOAD);
    const char *obstacle = NULL;
    if (!jvm_library || !dlsym(jvm_library, VM_STRUCTS))
        obstacle = "its JVM is not HotSpot, or is a minimal build. Use OpenJDK 17 or 25";
    else if (java_version() < OLDEST_VERSION)
        obstacle = "its Java is too old. Use 17 or 25";
    else if (may_write_archive())
        obstacle = "it writes an archive of classes, which an agent would stop or change. Leave "
                   "out the option that writes it, or use 'vmscope attach'";
    dlerror();
    return obstacle;
}

static const char *offer(const void *jvm, void *adapter, const char **options) {
    char *extended;
    if (asprintf(&extended, OPTION " %s", *options ? *options : "") < 0)
        return "it ran out of memory";
    if (!announcement_replace(jvm, *options))
        return "its JVM cannot be kept from printing vmscope's option. Use 'vmscope attach'";
    adapter_library = adapter;
    *options = extended;
    return NULL;
}

LOADER_EXPORT const jvm_agent agent __asm__(JVM_AGENT) = {find_obstacle, offer};

/* Programs print the JVM's arguments, look for agents among them, and pass them to other JVMs. */
static void forget_option(void) {
    char ***arguments = vm_static(jvm_library, "Arguments", "_jvm_args_array");
    int *count = vm_static(jvm_library, "Arguments", "_num_jvm_args");
    for (int i = 0; arguments && count && i < *count; i++) {
        char **each = *arguments + i;
        if (strcmp(*each, OPTION) == 0) {
            memmove(each, each + 1, (--*count - i) * sizeof *each);
            return;
        }
    }
}

/* Any other result would end the JVM. The adapter reports its own failures. */
LOADER_EXPORT int Agent_OnLoad_vmscope(void *vm, char *options, void *reserved) {
    forget_option();
    int (*load)(void *, char *, void *) = dlsym(adapter_library, "Agent_OnLoad");
    if (load)
        load(vm, options, reserved);
    return 0;
}

LOADER_EXPORT void Agent_OnUnload_vmscope(void *vm) {
    void (*unload)(void *) = dlsym(adapter_library, "Agent_OnUnload");
    if (unload)
        unload(vm);
}
