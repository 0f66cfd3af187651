#include "read/text.h"

#include <string.h>

bool text_steers_display(gunichar character) {
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static const char *short_escape(char byte, text_style style) {
    if (style == TEXT_UTF8)
        return NULL;
    switch (byte) {
    case '\t':
        return "\\t";
    case '\n':
        return "\\n";
    case '\r':
        return "\\r";
    case '\\':
        return style == TEXT_FIELD ? "\\\\" : NULL;
    default:
        return NULL;
    }
}

void text_append(GString *out, const char *bytes, gssize size, text_style style) {
    const char *end = bytes + (size < 0 ? strlen(bytes) : (size_t)size);
    for (const char *at = bytes; at < end;) {
        const char *escape = short_escape(*at, style);
        gunichar character = *at > 0 ? (gunichar)*at : g_utf8_get_char_validated(at, end - at);
        if (escape) {
            g_string_append(out, escape);
            at++;
        } else if (!character || !g_unichar_validate(character) ||
                   (style != TEXT_UTF8 && text_steers_display(character))) {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*at++);
        } else {
            for (const char *next = g_utf8_next_char(at); at < next; at++)
                g_string_append_c(out, *at);
        }
    }
}

static char *text_new(const char *bytes, text_style style) {
    GString *out = g_string_new(NULL);
    if (bytes)
        text_append(out, bytes, -1, style);
    return g_string_free(out, FALSE);
}

char *text_utf8(const char *bytes) { return text_new(bytes, TEXT_UTF8); }

char *text_line(const char *bytes) { return text_new(bytes, TEXT_LINE); }
