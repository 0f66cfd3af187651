/* Starts a thread in another process, which runs the loader.
 *
 * One of its threads is stopped for a moment and sent through the stub. The single step that
 * changes what it will do is the setting of its registers, and the stub needs nobody from then on.
 * So the command may be killed at any point. */
#ifndef VMSCOPE_CLI_ATTACH_INJECTION_H
#define VMSCOPE_CLI_ATTACH_INJECTION_H

#include "inspect/target.h"
#include "processor/attach.h"

/* `block` has its three texts filled in. The error is G_FILE_ERROR_ACCES without permission, and
 * otherwise a phrase about the process. */
bool injection_run(target *process, stub_block *block, GError **error);

#endif
