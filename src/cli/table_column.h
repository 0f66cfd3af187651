/* How a column of a table in the terminal shows its cells. */
#ifndef VMSCOPE_CLI_TABLE_COLUMN_H
#define VMSCOPE_CLI_TABLE_COLUMN_H

typedef enum column_format {
    COLUMN_TEXT, /* Loses its end on a narrow terminal. */
    COLUMN_PATH, /* Loses its start. */
    COLUMN_ID,   /* No separators, and sorted from the smallest. */
    COLUMN_COUNT,
    COLUMN_TIME, /* Nanoseconds. */
    COLUMN_BYTES,
    COLUMN_SHARE /* 1 is 100%. */
} column_format;

enum {
    COLUMN_SIGNED = 1 << 0,   /* A change: shows its plus sign. */
    COLUMN_OPTIONAL = 1 << 1, /* Left out when the terminal is too narrow, last first. */
    COLUMN_IF_KNOWN = 1 << 2, /* Left out when no row has a value. */
    COLUMN_WIDE = 1 << 3,     /* Text that is worth more than the optional columns, such as code. */
    COLUMN_PROSE = 1 << 4     /* Moves under its row when the terminal is too narrow. */
};

#endif
