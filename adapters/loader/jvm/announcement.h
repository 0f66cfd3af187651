/* HotSpot prints "Picked up JAVA_TOOL_OPTIONS: ..." right after it has read that variable, and has
 * no switch for it. */
#ifndef VMSCOPE_LOADER_JVM_ANNOUNCEMENT_H
#define VMSCOPE_LOADER_JVM_ANNOUNCEMENT_H

#include <stdbool.h>

/* Has the next such line show `options`, or with NULL not appear. False if that cannot be done. */
bool announcement_replace(const void *jvm, const char *options);

#endif
