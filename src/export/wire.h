/* Appends the fields of a protocol buffer to a string of bytes. */
#ifndef VMSCOPE_EXPORT_WIRE_H
#define VMSCOPE_EXPORT_WIRE_H

#include <glib.h>
#include <stdint.h>

enum { WIRE_VARINT = 0, WIRE_EIGHT_BYTES = 1, WIRE_SIZED = 2 };

static inline void wire_varint(GString *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(to, (char)(value | 0x80));
    g_string_append_c(to, (char)value);
}

/* A field that is left out reads as 0. */
static inline void wire_number(GString *to, int field, uint64_t value) {
    if (!value)
        return;
    wire_varint(to, (uint64_t)field << 3 | WIRE_VARINT);
    wire_varint(to, value);
}

static inline void wire_fixed(GString *to, int field, uint64_t value) {
    wire_varint(to, (uint64_t)field << 3 | WIRE_EIGHT_BYTES);
    uint64_t little_endian = GUINT64_TO_LE(value);
    g_string_append_len(to, (const char *)&little_endian, sizeof little_endian);
}

static inline void wire_nested_head(GString *to, int field, size_t size) {
    wire_varint(to, (uint64_t)field << 3 | WIRE_SIZED);
    wire_varint(to, size);
}

/* A message, a text or packed numbers. */
static inline void wire_nested(GString *to, int field, const GString *contents) {
    wire_nested_head(to, field, contents->len);
    g_string_append_len(to, contents->str, (gssize)contents->len);
}

#endif
