/* What the loader asks of jvm/boot.so. `jvm` is any address in the JVM's library. Each function
 * gives NULL, or why this JVM cannot be recorded, as loader_missed takes it. */
#ifndef VMSCOPE_LOADER_JVM_AGENT_H
#define VMSCOPE_LOADER_JVM_AGENT_H

typedef struct jvm_agent {
    const char *(*obstacle)(const void *jvm);
    /* Changes `*options`, the user's JAVA_TOOL_OPTIONS or NULL, to ones that start `adapter`. */
    const char *(*offer)(const void *jvm, void *adapter, const char **options);
} jvm_agent;

#define JVM_AGENT "vmscope_jvm_agent_1"

#endif
