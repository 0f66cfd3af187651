#include "cli/text.h"

#include <glib.h>
#include <string.h>

static int cells_of(const char *character) {
    if ((unsigned char)*character < 0x80)
        return 1;
    gunichar code = g_utf8_get_char(character);
    return g_unichar_iszerowidth(code) ? 0 : 1 + g_unichar_iswide(code);
}

int text_width(const char *text) {
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += cells_of(text);
    return width;
}

char *text_shorten(const char *text, int width, bool keep_end) {
    int excess = text_width(text) - width;
    if (excess <= 0)
        return g_strdup(text);
    const char *ellipsis = g_get_charset(NULL) ? "…" : "..";
    excess += text_width(ellipsis);
    const char *start = text, *end = text + strlen(text);
    while (excess > 0 && start < end) {
        if (keep_end) {
            excess -= cells_of(start);
            start = g_utf8_next_char(start);
        } else {
            end = g_utf8_prev_char(end);
            excess -= cells_of(end);
        }
    }
    if (keep_end && strchr(start, '/'))
        start = strchr(start, '/');
    return keep_end ? g_strconcat(ellipsis, start, NULL)
                    : g_strdup_printf("%.*s%s", (int)(end - text), text, ellipsis);
}
