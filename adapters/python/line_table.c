#include "line_table.h"

/* An entry starts with the byte 1FFFFLLL: a form, and the number of code units less one. The top
 * bit is clear in its other bytes. */
enum {
    ENTRY_START = 0x80,
    FORM_SAME_LINE = 10,
    FORM_TWO_LINES_ON = 12,
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14
};

static uint32_t read_line_change(const uint8_t *at, const uint8_t *end) {
    uint32_t value = 0;
    for (int shift = 0; at < end && shift < 32; shift += 6) {
        value |= (uint32_t)(*at & 0x3f) << shift;
        if (!(*at++ & 0x40))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

void line_table_expand(const uint8_t *table, size_t size, uint32_t first_line, uint32_t *lines,
                       size_t count) {
    uint32_t line = first_line;
    size_t filled = 0;
    for (const uint8_t *at = table, *end = table + size; at < end; at++) {
        if (!(*at & ENTRY_START))
            continue;
        int form = *at >> 3 & 0xf;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_line_change(at + 1, end);
        else if (form >= FORM_SAME_LINE && form <= FORM_TWO_LINES_ON)
            line += form - FORM_SAME_LINE;
        for (int units = (*at & 7) + 1; units && filled < count; units--)
            lines[filled++] = line;
    }
    while (filled < count)
        lines[filled++] = 0;
}
