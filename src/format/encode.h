/* Builds chunks in memory. A chunk that grows large is split at a row, and its head is repeated. */
#ifndef VMSCOPE_FORMAT_ENCODE_H
#define VMSCOPE_FORMAT_ENCODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/format.h"

/* Zero it and set `stream`. bytes[0..size) holds the finished chunks; free `bytes` with free. */
typedef struct vms__encoder {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    uint64_t stream;
    uint32_t sequence;
    uint32_t dropped_chunks; /* For lack of memory. Each leaves a gap in the sequence. */

    vms__chunk_type type;
    size_t end;       /* Of the chunk being built, which starts at `size`. */
    size_t head_end;  /* Of its head. */
    size_t row_start; /* Where the open row's length goes. */
    size_t row_kept;  /* The end of the open row's last field that is not 0. */
    bool failed;
} vms__encoder;

void vms__chunk_begin(vms__encoder *encoder, vms__chunk_type type);

/* Makes the rows so far the head, which is repeated if the chunk is split. */
void vms__chunk_mark_head(vms__encoder *encoder);

/* True when the chunk should be ended and begun again. A writer whose rows hold differences from
 * the row before must do that itself. */
bool vms__chunk_is_large(const vms__encoder *encoder);

/* If the chunk is large, ends it and begins another with the same head. */
void vms__chunk_split_if_large(vms__encoder *encoder);

/* Ends the chunk. One with nothing after its head is left out unless `keep_empty`. */
void vms__chunk_end(vms__encoder *encoder, bool keep_empty);

/* Appends bytes that are not rows. */
void vms__chunk_raw(vms__encoder *encoder, const void *bytes, size_t size);

void vms__row_begin(vms__encoder *encoder);
void vms__row_numbers(vms__encoder *encoder, const uint64_t *numbers, size_t count);
void vms__row_bytes(vms__encoder *encoder, const void *bytes, size_t size);
void vms__row_text(vms__encoder *encoder, const char *text); /* NULL is empty. */
/* Arguments that are separated by NUL bytes, with their secrets masked. */
void vms__row_command(vms__encoder *encoder, const char *words, size_t size);
void vms__row_end(vms__encoder *encoder);

#define VMS__NUMBERS(encoder, ...)                                                                 \
    vms__row_numbers(encoder, (const uint64_t[]){__VA_ARGS__},                                     \
                     sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

/* A whole row of numbers. */
#define VMS__ROW(encoder, ...)                                                                     \
    (vms__row_begin(encoder), VMS__NUMBERS(encoder, __VA_ARGS__), vms__row_end(encoder))

/* Appends a chunk that reports one loss, unless `count` is 0. */
void vms__encode_loss(vms__encoder *encoder, uint64_t count, const char *what);

/* Appends the chunk that starts a file, in a stream whose id is the run id. `command` is separated
 * by NUL bytes. The encoder's own stream and sequence are not affected. */
void vms__encode_run(vms__encoder *encoder, uint64_t run_id, uint64_t realtime_ns,
                     const char *command, size_t command_size);

#endif
