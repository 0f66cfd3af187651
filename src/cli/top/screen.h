/* The whole terminal, on standard input and output. */
#ifndef VMSCOPE_CLI_TOP_SCREEN_H
#define VMSCOPE_CLI_TOP_SCREEN_H

#include "cli/terminal.h"

/* In between, each key can be read at once, Ctrl-C among them, and none is echoed. */
void screen_enter(void);
void screen_leave(void);

int screen_height(void);

/* A frame reaches the terminal in one piece, and replaces the one before. */
void screen_begin_frame(void);
void screen_end_frame(void);

/* Writes exactly one row, escaped and cut to the width. */
void screen_line(terminal_style style, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same in the last row. */
void screen_footer(const char *text);

#endif
