/* The loader examines the programs that a command starts. This examines the command's own. */
#ifndef VMSCOPE_CLI_LAUNCH_OBSTACLES_H
#define VMSCOPE_CLI_LAUNCH_OBSTACLES_H

/* Why the runtime in `program` cannot be recorded, and what to do. NULL if it shows no runtime, or
 * no obstacle. `program` is looked for on PATH. */
const char *obstacle_in(const char *program);

#endif
