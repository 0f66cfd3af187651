/* Looks through a program's whole file for a runtime that the loader could not reach. */
#ifndef VMSCOPE_CLI_LAUNCH_OBSTACLES_H
#define VMSCOPE_CLI_LAUNCH_OBSTACLES_H

/* Why the runtime in `program` cannot be recorded, and what to do. NULL if it shows no runtime, or
 * no obstacle. `program` is looked for on PATH. */
const char *obstacle_in(const char *program);

#endif
