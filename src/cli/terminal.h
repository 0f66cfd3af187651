/* Width and colour. Output that is not a terminal gets neither limit nor escapes. */
#ifndef VMSCOPE_CLI_TERMINAL_H
#define VMSCOPE_CLI_TERMINAL_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum terminal_style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_BAD,
    STYLE_GOOD
} terminal_style;

/* 0 when there is no limit. */
int terminal_width(FILE *out);

/* Writes text that is already printable. */
void terminal_write(FILE *out, terminal_style style, const char *text);

/* Writes a paragraph, escaped and wrapped. `prefix` starts it, and sets the indent of the rest. */
void terminal_paragraph(FILE *out, terminal_style style, const char *prefix, const char *format,
                        ...) G_GNUC_PRINTF(4, 5);

#endif
