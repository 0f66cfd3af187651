/* Finds processes that outlive the command. Adopting them as a subreaper would tell us too, but
 * they would then see the wrong parent, and a daemon may wait for its parent to become init. */
#ifndef VMSCOPE_CLI_LAUNCH_SURVIVORS_H
#define VMSCOPE_CLI_LAUNCH_SURVIVORS_H

#include <stdbool.h>
#include <stdint.h>

/* True if a process that started after this one has the run in its environment, and so may yet
 * start a runtime. One that is recording may have overwritten its environment with a title; its
 * lock on the profile shows that one. */
bool survivors_exist(uint64_t run_id);

#endif
