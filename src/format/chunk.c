#include "format/chunk.h"

#include <string.h>

#include "format/crc32.h"

enum { MARKER_SIZE = 4, CHECKED_SIZE = VMS__CHUNK_HEADER_SIZE - 4 };

static void put_little_endian(uint8_t *bytes, uint64_t value, int size) {
    for (int i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> (8 * i));
}

static uint64_t get_little_endian(const uint8_t *bytes, int size) {
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}

void vms__chunk_header_put(uint8_t *bytes, const vms__chunk_header *header) {
    for (int i = 0; i < MARKER_SIZE; i++)
        bytes[i] = (uint8_t)VMS__CHUNK_MARKER[i];
    put_little_endian(bytes + 4, header->type, 2);
    put_little_endian(bytes + 6, header->version, 2);
    put_little_endian(bytes + 8, header->stream, 8);
    put_little_endian(bytes + 16, header->sequence, 4);
    put_little_endian(bytes + 20, header->length, 4);
    put_little_endian(bytes + 24, header->checksum, 4);
    put_little_endian(bytes + CHECKED_SIZE, vms__crc32(bytes, CHECKED_SIZE), 4);
}

bool vms__chunk_header_get(const uint8_t *bytes, vms__chunk_header *header) {
    if (memcmp(bytes, VMS__CHUNK_MARKER, MARKER_SIZE) != 0 ||
        get_little_endian(bytes + CHECKED_SIZE, 4) != vms__crc32(bytes, CHECKED_SIZE))
        return false;
    header->type = (uint16_t)get_little_endian(bytes + 4, 2);
    header->version = (uint16_t)get_little_endian(bytes + 6, 2);
    header->stream = get_little_endian(bytes + 8, 8);
    header->sequence = (uint32_t)get_little_endian(bytes + 16, 4);
    header->length = (uint32_t)get_little_endian(bytes + 20, 4);
    header->checksum = (uint32_t)get_little_endian(bytes + 24, 4);
    return header->length <= VMS__CHUNK_MAX_PAYLOAD;
}
