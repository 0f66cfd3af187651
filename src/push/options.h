/* The options that start with --push, and the settings that they give the sender. */
#ifndef VMSCOPE_PUSH_OPTIONS_H
#define VMSCOPE_PUSH_OPTIONS_H

#include "push/settings.h"

extern const GOptionEntry push_options[];

/* Whether --push was given. It needs rotation, so it stands for --rotate where that is missing. */
bool push_is_wanted(void);

/* Checks the options and fills in all but PUSH_FOLDER. Returns false after a usage error. */
bool push_settings_from_options(const char *settings[PUSH_SETTING_COUNT]);

#endif
