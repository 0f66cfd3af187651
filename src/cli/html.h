#ifndef VMSCOPE_CLI_HTML_H
#define VMSCOPE_CLI_HTML_H

#include "read/model.h"

/* Writes the report to `path`, and never over the profile. On failure it has told the user why. */
bool html_save(const model *profile, const char *path, bool with_source);

#endif
