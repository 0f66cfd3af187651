#include "cli/terminal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/progress.h"
#include "cli/terminal_kind.h"
#include "cli/text.h"

enum { DEFAULT_WIDTH = 80, MIN_WIDTH = 40 };

int terminal_width(FILE *out) {
    struct winsize size;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? MAX(size.ws_col, MIN_WIDTH) : DEFAULT_WIDTH;
}

static bool has_colour(FILE *out) {
    const char *refusal = g_getenv("NO_COLOR");
    return !(refusal && *refusal) && terminal_is_interactive(out);
}

void terminal_write(FILE *out, terminal_style style, const char *text) {
    static const int codes[] = {
        [STYLE_BOLD] = 1, [STYLE_DIM] = 2, [STYLE_BAD] = 31, [STYLE_GOOD] = 32};
    progress_end();
    if (style != STYLE_PLAIN && *text && has_colour(out))
        fprintf(out, "\033[%dm%s\033[0m", codes[style], text);
    else
        fputs(text, out);
}

/* Ends the first line of `text` at a space, and returns the rest, or NULL if it all fits. */
static char *break_line(char *text, int room) {
    char *space = NULL;
    int used = 0;
    for (char *at = text; *at; at = g_utf8_next_char(at)) {
        if (*at == ' ')
            space = at;
        used += 1 + g_unichar_iswide(g_utf8_get_char(at));
        if (used > room && space) {
            *space = '\0';
            return space + 1;
        }
    }
    return NULL;
}

void terminal_paragraph(FILE *out, terminal_style style, const char *prefix, const char *format,
                        ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);

    g_autofree char *safe = text_line(message);
    int indent = text_width(prefix), width = terminal_width(out);
    terminal_write(out, style, prefix);
    for (char *line = safe, *rest; line; line = rest) {
        rest = width ? break_line(line, width - indent) : NULL;
        terminal_write(out, style, line);
        fprintf(out, "\n%*s", rest ? indent : 0, "");
    }
}
