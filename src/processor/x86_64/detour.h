#ifndef VMSCOPE_PROCESSOR_X86_64_DETOUR_H
#define VMSCOPE_PROCESSOR_X86_64_DETOUR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { VMS__NEAR_JUMP_BYTES = 5 };

typedef struct instruction {
    size_t length;      /* 0 for one that is not known to be movable. */
    size_t distance_at; /* Where it holds a distance from its own end, or 0. */
} instruction;

/* `at` is the offset of the byte that describes the operands. */
static inline instruction with_operands(const uint8_t *code, size_t at, size_t constant_bytes) {
    unsigned mode = code[at] >> 6, base = code[at] & 7;
    at++;
    if (mode == 0 && base == 5)
        return (instruction){at + 4 + constant_bytes, at};
    if (mode != 3 && base == 4)
        base = code[at++] & 7;
    at += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return (instruction){at + constant_bytes, 0};
}

/* Knows what compilers begin a function with: pushes, moves, arithmetic and a call. */
static inline instruction decode(const uint8_t *code) {
    bool has_prefix = (code[0] & 0xf0) == 0x40, is_wide = has_prefix && (code[0] & 8);
    size_t at = has_prefix || code[0] == 0x67;
    uint8_t operation = code[at++];
    if ((operation & 0xf8) == 0x50 || operation == 0x90)
        return (instruction){at, 0};
    if ((operation & 0xf8) == 0xb8)
        return (instruction){at + (is_wide ? 8 : 4), 0};
    if (operation == 0xe8 || operation == 0xe9)
        return (instruction){at + 4, at};
    if (operation == 0x81 || operation == 0x83 || operation == 0xc7)
        return with_operands(code, at, operation == 0x83 ? 1 : 4);
    if (operation && strchr("\x01\x03\x29\x2b\x31\x33\x63\x85\x89\x8b\x8d", operation))
        return with_operands(code, at, 0);
    return (instruction){0, 0};
}

/* A processor that checks indirect calls wants this mark to stay first. */
static inline uint8_t *vms__first_instruction(void *function) {
    return (uint8_t *)function + (memcmp(function, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0);
}

static inline bool write_distance(uint8_t *into, intptr_t distance) {
    int32_t narrow = (int32_t)distance;
    memcpy(into, &narrow, sizeof narrow);
    return narrow == distance;
}

static inline bool vms__write_near_jump(uint8_t *from, const uint8_t *to) {
    from[0] = 0xe9;
    return write_distance(from + 1, (intptr_t)to - (intptr_t)(from + VMS__NEAR_JUMP_BYTES));
}

static inline void vms__write_far_jump(uint8_t *from, void (*to)(void)) {
    static const uint8_t jump_through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    memcpy(from, jump_through_next_word, sizeof jump_through_next_word);
    memcpy(from + sizeof jump_through_next_word, &to, sizeof to);
}

static inline bool vms__move_instructions(uint8_t *to, const uint8_t *from) {
    for (const uint8_t *end = from + VMS__NEAR_JUMP_BYTES; from < end;) {
        instruction moved = decode(from);
        int32_t distance = 0;
        memcpy(to, from, moved.length);
        if (moved.distance_at)
            memcpy(&distance, from + moved.distance_at, sizeof distance);
        if (!moved.length ||
            (moved.distance_at &&
             !write_distance(to + moved.distance_at, distance + (intptr_t)from - (intptr_t)to)))
            return false;
        from += moved.length;
        to += moved.length;
    }
    return vms__write_near_jump(to, from);
}

#endif
