/* Starts and stops the recording, and each part of the adapter in its turn. */
#ifndef VMSCOPE_RUBY_CONTROL_H
#define VMSCOPE_RUBY_CONTROL_H

#include "session.h"

void control_init(void);

/* NULL options are those of `vmscope run`. */
vms_status control_start(const vms_options *options);
vms_status control_stop(void);

/* Hands the recorder whatever the adapter still holds, before a pause, a save or an exec. */
void control_catch_up(void);

/* Puts back the hooks that a pause has removed. */
void control_resumed(void);

#endif
