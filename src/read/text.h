/* Turns the profiled program's bytes into text that is safe to show. Results are valid UTF-8: a
 * byte that is not becomes \xNN. */
#ifndef VMSCOPE_READ_TEXT_H
#define VMSCOPE_READ_TEXT_H

#include <glib.h>
#include <stdbool.h>

typedef enum text_style {
    TEXT_UTF8, /* Changes nothing else. For formats with quoting of their own, such as JSON. */
    /* One line that cannot steer a terminal: tab, newline and return become \t, \n and \r, and the
     * bytes of other control characters, those that reorder text included, become \xNN. */
    TEXT_LINE,
    TEXT_FIELD /* As TEXT_LINE, and a backslash is doubled, so that the bytes can be recovered. */
} text_style;

/* Whether it is a control character, or reorders text. */
bool text_steers_display(gunichar character);

/* A `size` of -1 means up to the NUL. */
void text_append(GString *out, const char *bytes, gssize size, text_style style);

/* Both return a new string. NULL gives an empty one. */
char *text_utf8(const char *bytes);
char *text_line(const char *bytes);

#endif
