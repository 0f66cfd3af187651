/* Text and figures for people. Each char * result is for g_free. */
#ifndef VMSCOPE_CLI_TEXT_H
#define VMSCOPE_CLI_TEXT_H

#include <stdbool.h>

#include "read/text.h"

/* These two take the result of text_line, and count terminal cells. */
int text_width(const char *text);
/* `keep_end` is for a path, which is cut between folders if it can be. */
char *text_shorten(const char *text, int width, bool keep_end);

char *text_duration(double ns); /* 1.25 s, 340 ms */
char *text_bytes(double bytes); /* 12.5 MB, in powers of 1000 */
char *text_count(double count); /* 1,234,567 */

#endif
