#include "line_table.h"

#include <stdbool.h>

/* An entry starts with the byte 1FFFFLLL: a form, and the number of code units less one. The top
 * bit is clear in its other bytes. */
enum {
    ENTRY_START = 0x80,
    FORM_SAME_LINE = 10,
    FORM_TWO_LINES_ON = 12,
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14
};

static uint32_t read_number(const uint8_t **at, const uint8_t *end) {
    uint32_t value = 0;
    for (int shift = 0; *at < end && shift < 32; shift += 6) {
        value |= (uint32_t)(**at & 0x3f) << shift;
        if (!(*(*at)++ & 0x40))
            break;
    }
    return value;
}

static uint32_t line_change(const uint8_t *entry, const uint8_t *end) {
    int form = *entry++ >> 3 & 0xf;
    if (form == FORM_NO_COLUMNS || form == FORM_LONG) {
        uint32_t value = read_number(&entry, end);
        return value & 1 ? -(value >> 1) : value >> 1;
    }
    return form >= FORM_SAME_LINE && form <= FORM_TWO_LINES_ON ? form - FORM_SAME_LINE : 0;
}

/* From 1. It is 0 for an instruction that the compiler added, which covers no text. */
static uint32_t start_column(const uint8_t *entry, const uint8_t *end) {
    int form = *entry++ >> 3 & 0xf;
    if (form < FORM_SAME_LINE)
        return entry < end && (*entry & 0xf) ? (form << 3 | *entry >> 4) + 1 : 0;
    if (form <= FORM_TWO_LINES_ON)
        return entry + 1 < end && entry[0] != entry[1] ? entry[0] + 1 : 0;
    if (form != FORM_LONG)
        return 0;
    read_number(&entry, end);
    bool spans_lines = read_number(&entry, end);
    uint32_t column = read_number(&entry, end);
    return spans_lines || column != read_number(&entry, end) ? column : 0;
}

source_position line_table_start(const uint8_t *table, size_t size, uint32_t first_line) {
    source_position earliest = {UINT32_MAX, 0};
    uint32_t line = first_line;
    for (const uint8_t *at = table, *end = table + size; at < end; at++) {
        if (!(*at & ENTRY_START))
            continue;
        line += line_change(at, end);
        uint32_t column = start_column(at, end);
        if (column && (line < earliest.line || (line == earliest.line && column < earliest.column)))
            earliest = (source_position){line, column};
    }
    return earliest;
}

void line_table_expand(const uint8_t *table, size_t size, uint32_t first_line, uint32_t *lines,
                       size_t count) {
    uint32_t line = first_line;
    size_t filled = 0;
    for (const uint8_t *at = table, *end = table + size; at < end; at++) {
        if (!(*at & ENTRY_START))
            continue;
        line += line_change(at, end);
        for (int units = (*at & 7) + 1; units && filled < count; units--)
            lines[filled++] = line;
    }
    while (filled < count)
        lines[filled++] = 0;
}
