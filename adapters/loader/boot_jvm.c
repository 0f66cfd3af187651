/* A JVM reads JAVA_TOOL_OPTIONS as it is created, by a launcher or by any other program. The answer
 * names an agent: jvm/boot.so, which hides its own traces and then starts the adapter. */
#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>

#include "boot.h"
#include "jvm/agent.h"
#include "loader.h"

/* The JVM looks for the agent in the global scope. */
static const jvm_agent *open_agent(void) {
    char path[PATH_MAX];
    if (!loader_find_script("jvm/boot.so", path))
        return NULL;
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    const jvm_agent *agent = library ? dlsym(library, JVM_AGENT) : NULL;
    if (!agent)
        loader_missed("vmscope's agent does not load (%s). Install vmscope again", dlerror());
    return agent;
}

/* Only the first read is for options. A later one may be a crash report's, in a signal handler. */
const char *boot_jvm(const char *name, const char *value, const void *caller) {
    (void)name;
    static atomic_bool examined;
    if (examined || !loader_object_defines(caller, "JNI_CreateJavaVM") ||
        atomic_exchange(&examined, true))
        return value;
    const jvm_agent *agent = open_agent();
    if (!agent)
        return value;
    const loader_runtime runtime = {LOADER_JVM, "HotSpot", "jvm/hotspot/vmscope.so",
                                    .inside = caller};
    const char *obstacle = agent->obstacle(caller);
    void *adapter = obstacle ? NULL : loader_open_adapter(&runtime);
    if (adapter)
        obstacle = agent->offer(caller, adapter, &value);
    if (obstacle)
        loader_missed("%s", obstacle);
    return value;
}

/* HotSpot suspends threads with SIGUSR2, for JFR's samples, unless this variable names another. If
 * that is the signal of --signal, it is given a real-time one that the JDK has no use for. */
const char *boot_jvm_signal(const char *name, const char *value, const void *caller) {
    (void)name;
    const char *pause = loader_variable("VMSCOPE_SIGNAL");
    bool clashes = !value && pause && strcasestr(pause, "USR2");
    return clashes && loader_object_defines(caller, "JNI_CreateJavaVM") ? "60" : value;
}
