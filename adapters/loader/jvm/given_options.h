/* The options that the program has passed to JNI_CreateJavaVM. The loader cannot stand in for that
 * function, which launchers take from dlsym. But the JVM has yet to parse them when it asks for its
 * variables, so a pointer to them is on this thread's stack. */
#ifndef VMSCOPE_LOADER_JVM_GIVEN_OPTIONS_H
#define VMSCOPE_LOADER_JVM_GIVEN_OPTIONS_H

#include <stdbool.h>

/* True if `test` holds for one. It may also be shown other text that the process has. */
bool any_given_option(bool (*test)(const char *option));

#endif
