/* Shows a growing profile and obeys keys, until its recorder has ended. */
#ifndef VMSCOPE_CLI_TOP_LOOP_H
#define VMSCOPE_CLI_TOP_LOOP_H

#include <stdint.h>

#include "cli/top/recorder.h"

/* Returns the recorder's wait status. */
int top_loop(top_recorder *recorder, const char *subject, int64_t window_us);

#endif
