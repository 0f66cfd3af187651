#ifndef VMSCOPE_FORMAT_VARINT_H
#define VMSCOPE_FORMAT_VARINT_H

#include <stdint.h>

enum { VMS__VARINT_MAX = 10 };

/* Returns the position after the value. */
static inline uint8_t *vms__varint_put(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* Moves `*at` past the value. Past `end`, bytes read as 0. */
static inline uint64_t vms__varint_get(const uint8_t **at, const uint8_t *end) {
    uint64_t value = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* Both work on differences in wrapping arithmetic. */
static inline uint64_t vms__zigzag(uint64_t difference) {
    return (difference << 1) ^ (0 - (difference >> 63));
}

static inline uint64_t vms__unzigzag(uint64_t value) { return (value >> 1) ^ (0 - (value & 1)); }

#endif
