/* What the commands that record share: the profile's name, and all that follows the recording. */
#ifndef VMSCOPE_CLI_LAUNCH_CONCLUSION_H
#define VMSCOPE_CLI_LAUNCH_CONCLUSION_H

#include "cli/launch/outcome.h"

/* For cli_syntax. The functions below see what parsing found. */
extern const GOptionEntry conclusion_options[];

bool conclusion_is_quiet(void);

/* Opens the profile, and checks the other outputs. After false it has told the user why. */
bool conclusion_prepare(destination *profile, char *const *command);

/* Prints the errors that no summary will show. False if the profile is gone. */
bool conclusion_begin(const destination *profile, const outcome *joined);

/* Keeps the profile and presents it, or puts back what was there if nothing was recorded. */
void conclusion_end(const destination *profile, const outcome *joined, bool still_running);

#endif
