#ifndef VMSCOPE_PROCESSOR_AARCH64_DETOUR_H
#define VMSCOPE_PROCESSOR_AARCH64_DETOUR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { VMS__NEAR_JUMP_BYTES = 4 };

static inline uint32_t instruction_at(const uint8_t *code) {
    uint32_t instruction;
    memcpy(&instruction, code, sizeof instruction);
    return instruction;
}

static inline intptr_t sign_extended(uintptr_t field, unsigned bits) {
    return (intptr_t)(field << (64 - bits)) >> (64 - bits);
}

/* A processor that checks indirect calls wants `bti c` to stay first. */
static inline uint8_t *vms__first_instruction(void *function) {
    return (uint8_t *)function + (instruction_at(function) == 0xd503245f ? 4 : 0);
}

static inline bool vms__write_near_jump(uint8_t *from, const uint8_t *to) {
    intptr_t steps = ((intptr_t)to - (intptr_t)from) / 4;
    memcpy(from, &(uint32_t){0x14000000 | ((uint32_t)steps & 0x03ffffff)}, 4);
    return sign_extended((uintptr_t)steps, 26) == steps;
}

/* Any call may change x16. */
static inline void vms__write_far_jump(uint8_t *from, void (*to)(void)) {
    static const uint32_t load_and_jump[] = {0x58000050, 0xd61f0200}; /* ldr x16, .+8; br x16 */
    memcpy(from, load_and_jump, sizeof load_and_jump);
    memcpy(from + sizeof load_and_jump, &to, sizeof to);
}

/* adrp gives the address of a 4 KB page, by its distance from the instruction's own. */
static inline bool move_page_address(uint8_t *to, const uint8_t *from) {
    uint32_t old = instruction_at(from);
    intptr_t pages = sign_extended((old >> 5 & 0x7ffff) << 2 | (old >> 29 & 3), 21) +
                     ((intptr_t)from >> 12) - ((intptr_t)to >> 12);
    uint32_t distance = ((uint32_t)pages & 3) << 29 | ((uint32_t)pages >> 2 & 0x7ffff) << 5;
    memcpy(to, &(uint32_t){(old & 0x9f00001f) | distance}, 4);
    return sign_extended((uintptr_t)pages, 21) == pages;
}

/* Hints include the instruction that signs the return address, which does not depend on its place.
 */
static inline bool works_anywhere(uint32_t instruction) {
    bool is_hint = (instruction & 0xfffff01f) == 0xd503201f;
    bool is_branch_or_system = (instruction & 0x1c000000) == 0x14000000;
    bool takes_own_address = (instruction & 0x1f000000) == 0x10000000;
    bool loads_literal = (instruction & 0x3b000000) == 0x18000000;
    return is_hint || !(is_branch_or_system || takes_own_address || loads_literal);
}

static inline bool vms__move_instructions(uint8_t *to, const uint8_t *from) {
    uint32_t first = instruction_at(from);
    if ((first & 0xfc000000) == 0x14000000) /* b */
        return vms__write_near_jump(to, from + sign_extended(first, 26) * 4);
    memcpy(to, from, sizeof first);
    bool is_moved =
        (first & 0x9f000000) == 0x90000000 ? move_page_address(to, from) : works_anywhere(first);
    return is_moved && vms__write_near_jump(to + sizeof first, from + sizeof first);
}

#endif
