#ifndef VMSCOPE_PYTHON_LINE_TABLE_H
#define VMSCOPE_PYTHON_LINE_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* Expands a code object's co_linetable into the line of each of `count` code units. An instruction
 * with no line of its own gets that of the one before. Python's own look-up takes linear time and
 * needs the global lock. `table` may be garbage. */
void line_table_expand(const uint8_t *table, size_t size, uint32_t first_line, uint32_t *lines,
                       size_t count);

typedef struct {
    uint32_t line;
    uint32_t column; /* From 1, or 0 if Python kept none. */
} source_position;

/* The earliest place in the source that an instruction stands for. */
source_position line_table_start(const uint8_t *table, size_t size, uint32_t first_line);

#endif
