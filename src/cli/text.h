/* Text that fits a terminal. Each char * result is for g_free. */
#ifndef VMSCOPE_CLI_TEXT_H
#define VMSCOPE_CLI_TEXT_H

#include <stdbool.h>

#include "analyze/units.h"
#include "read/text.h"

/* These two take the result of text_line, and count terminal cells. */
int text_width(const char *text);
/* `keep_end` is for a path, which is cut between folders if it can be. */
char *text_shorten(const char *text, int width, bool keep_end);

#endif
