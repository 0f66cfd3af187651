/* Whether an adapter can be built for a runtime, found by asking it what it is. */
#ifndef VMSCOPE_CLI_ADAPTER_OBSTACLE_H
#define VMSCOPE_CLI_ADAPTER_OBSTACLE_H

/* Why no adapter can be built, for g_free. NULL if nothing is known to stand in the way.
 * `executable` must be named like a runtime. */
char *adapter_obstacle(const char *executable);

#endif
