/* What the commands that record share: the profile's name, and all that follows the recording. */
#ifndef VMSCOPE_CLI_LAUNCH_CONCLUSION_H
#define VMSCOPE_CLI_LAUNCH_CONCLUSION_H

#include "cli/launch/outcome.h"
#include "cli/rotation/rotation.h"

/* For cli_syntax, once. The functions below see what parsing found. */
const GOptionEntry *conclusion_options(void);

bool conclusion_is_quiet(void);

/* Checks the options above and the recorder's. After false it has told the user what is wrong. */
bool conclusion_check_options(void);

/* Opens the profile, and checks the other outputs. After false it has told the user why. With
 * --rotate it sets `*files`, and rotation_end takes the place of the functions below. */
bool conclusion_prepare(destination *profile, char *const *command, rotation **files);

/* Prints the errors that no summary will show. False if the profile is gone. */
bool conclusion_begin(const destination *profile, const outcome *joined);

/* Keeps the profile and presents it, or puts back what was there if nothing was recorded. */
void conclusion_end(const destination *profile, const outcome *joined, bool still_running);

#endif
