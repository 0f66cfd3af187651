#include "format/encode.h"

#include <stdlib.h>
#include <string.h>

#include "format/chunk.h"
#include "format/crc32.h"
#include "format/secrets.h"
#include "format/varint.h"

/* Small enough that a torn chunk loses little. */
enum { LARGE_PAYLOAD = 256 << 10 };

static bool encoder_reserve(vms__encoder *encoder, size_t more) {
    if (encoder->failed)
        return false;
    if (encoder->end + more <= encoder->capacity)
        return true;
    size_t capacity = (encoder->end + more) * 2 + 4096;
    uint8_t *bytes = realloc(encoder->bytes, capacity);
    encoder->failed = !bytes;
    if (bytes) {
        encoder->bytes = bytes;
        encoder->capacity = capacity;
    }
    return bytes != NULL;
}

void vms__chunk_begin(vms__encoder *encoder, vms__chunk_type type) {
    encoder->type = type;
    encoder->failed = false;
    encoder->end = encoder->size;
    if (encoder_reserve(encoder, VMS__CHUNK_HEADER_SIZE))
        encoder->end += VMS__CHUNK_HEADER_SIZE;
    encoder->head_end = encoder->end;
}

void vms__chunk_mark_head(vms__encoder *encoder) { encoder->head_end = encoder->end; }

bool vms__chunk_is_large(const vms__encoder *encoder) {
    return encoder->end - encoder->size > LARGE_PAYLOAD;
}

void vms__chunk_split_if_large(vms__encoder *encoder) {
    if (!vms__chunk_is_large(encoder) || encoder->failed)
        return;
    size_t head = encoder->size + VMS__CHUNK_HEADER_SIZE;
    size_t head_size = encoder->head_end - head;
    vms__chunk_end(encoder, false);
    vms__chunk_begin(encoder, encoder->type);
    if (encoder_reserve(encoder, head_size))
        vms__chunk_raw(encoder, encoder->bytes + head, head_size);
    vms__chunk_mark_head(encoder);
}

void vms__chunk_end(vms__encoder *encoder, bool keep_empty) {
    if (encoder->failed) {
        encoder->dropped_chunks++;
        encoder->sequence++;
        return;
    }
    if (encoder->end == encoder->head_end && !keep_empty)
        return;
    uint8_t *start = encoder->bytes + encoder->size;
    vms__chunk_header header = {
        .type = (uint16_t)encoder->type,
        .version = VMS__FORMAT_VERSION,
        .stream = encoder->stream,
        .sequence = encoder->sequence++,
        .length = (uint32_t)(encoder->end - encoder->size - VMS__CHUNK_HEADER_SIZE)};
    header.checksum = vms__crc32(start + VMS__CHUNK_HEADER_SIZE, header.length);
    vms__chunk_header_put(start, &header);
    encoder->size = encoder->end;
}

void vms__chunk_raw(vms__encoder *encoder, const void *bytes, size_t size) {
    if (!size || !encoder_reserve(encoder, size))
        return;
    memcpy(encoder->bytes + encoder->end, bytes, size);
    encoder->end += size;
}

void vms__row_begin(vms__encoder *encoder) {
    if (!encoder_reserve(encoder, 1))
        return;
    encoder->row_start = encoder->end++;
    encoder->row_kept = encoder->end;
}

void vms__row_numbers(vms__encoder *encoder, const uint64_t *numbers, size_t count) {
    if (!encoder_reserve(encoder, count * VMS__VARINT_MAX))
        return;
    uint8_t *at = encoder->bytes + encoder->end;
    for (size_t i = 0; i < count; i++) {
        at = vms__varint_put(at, numbers[i]);
        if (numbers[i])
            encoder->row_kept = (size_t)(at - encoder->bytes);
    }
    encoder->end = (size_t)(at - encoder->bytes);
}

void vms__row_bytes(vms__encoder *encoder, const void *bytes, size_t size) {
    VMS__NUMBERS(encoder, size);
    vms__chunk_raw(encoder, bytes, size);
    if (size)
        encoder->row_kept = encoder->end;
}

void vms__row_text(vms__encoder *encoder, const char *text) {
    vms__row_bytes(encoder, text, text ? strlen(text) : 0);
}

void vms__row_command(vms__encoder *encoder, const char *words, size_t size) {
    size_t capacity = 2 * size + 1; /* A mask can be longer than its secret. */
    char *masked = malloc(capacity);
    if (masked)
        vms__row_bytes(encoder, masked, vms__mask_command(words, size, masked, capacity));
    encoder->failed |= !masked;
    free(masked);
}

void vms__row_end(vms__encoder *encoder) {
    if (!encoder_reserve(encoder, VMS__VARINT_MAX))
        return;
    uint8_t *row = encoder->bytes + encoder->row_start;
    size_t length = encoder->row_kept - encoder->row_start - 1;
    uint8_t prefix[VMS__VARINT_MAX];
    size_t prefix_size = (size_t)(vms__varint_put(prefix, length) - prefix);
    if (prefix_size > 1) {
        memmove(row + prefix_size, row + 1, length);
        memcpy(row, prefix, prefix_size);
    } else {
        *row = prefix[0];
    }
    encoder->end = encoder->row_start + prefix_size + length;
}

void vms__encode_loss(vms__encoder *encoder, uint64_t count, const char *what) {
    if (!count)
        return;
    vms__chunk_begin(encoder, VMS__CHUNK_LOSSES);
    vms__row_begin(encoder);
    VMS__NUMBERS(encoder, count);
    vms__row_text(encoder, what);
    vms__row_end(encoder);
    vms__chunk_end(encoder, false);
}

void vms__encode_run(vms__encoder *encoder, uint64_t run_id, uint64_t realtime_ns,
                     const char *command, size_t command_size) {
    uint64_t stream = encoder->stream;
    uint32_t sequence = encoder->sequence;
    encoder->stream = run_id;
    encoder->sequence = 0;
    vms__chunk_begin(encoder, VMS__CHUNK_RUN);
    vms__row_begin(encoder);
    VMS__NUMBERS(encoder, run_id, realtime_ns);
    vms__row_command(encoder, command, command_size);
    vms__row_end(encoder);
    vms__chunk_end(encoder, true);
    encoder->stream = stream;
    encoder->sequence = sequence;
}
