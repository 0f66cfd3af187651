#include "lua_detour.h"

#if defined(__x86_64__)

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, NEAR_JUMP_BYTES = 5, STUB_BYTES = 64, ORIGINAL_OFFSET = 16, PLACES_TRIED = 64 };

typedef struct instruction {
    size_t length;      /* 0 for one that is not known to be movable. */
    size_t distance_at; /* Where it holds a distance from its own end, or 0. */
} instruction;

/* `at` is the offset of the byte that describes the operands. */
static instruction with_operands(const uint8_t *code, size_t at, size_t constant_bytes) {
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
static instruction decode(const uint8_t *code) {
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
static uint8_t *first_instruction(void *function) {
    return (uint8_t *)function + (memcmp(function, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0);
}

static bool write_distance(uint8_t *into, intptr_t distance) {
    int32_t narrow = (int32_t)distance;
    memcpy(into, &narrow, sizeof narrow);
    return narrow == distance;
}

static bool write_near_jump(uint8_t *from, const uint8_t *to) {
    from[0] = 0xe9;
    return write_distance(from + 1, (intptr_t)to - (intptr_t)(from + NEAR_JUMP_BYTES));
}

/* A stub holds a far jump to the replacement, and then the moved instructions with a jump back. */
static bool write_stub(uint8_t *stub, const loader_detour *detour) {
    static const uint8_t far_jump[] = {0xff, 0x25, 0, 0, 0, 0};
    memcpy(stub, far_jump, sizeof far_jump);
    memcpy(stub + sizeof far_jump, &detour->replacement, sizeof detour->replacement);
    const uint8_t *from = first_instruction(detour->function);
    uint8_t *to = stub + ORIGINAL_OFFSET;
    for (const uint8_t *end = from + NEAR_JUMP_BYTES; from < end;) {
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
    return write_near_jump(to, from);
}

/* Below the object, since the heap grows from its other end. */
static uint8_t *map_page_near(const void *object) {
    for (uintptr_t pages = 1; pages <= PLACES_TRIED; pages++) {
        void *wanted = (void *)((uintptr_t)object - pages * PAGE);
        void *page = mmap(wanted, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == wanted)
            return page;
        if (page != MAP_FAILED)
            munmap(page, PAGE);
    }
    return NULL;
}

static bool divert(const loader_detour *detour, uint8_t *stub) {
    uint8_t *code = first_instruction(detour->function);
    void *page = (void *)((uintptr_t)code / PAGE * PAGE);
    size_t size = (uintptr_t)code % PAGE + NEAR_JUMP_BYTES;
    if (mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    *detour->original = stub + ORIGINAL_OFFSET;
    write_near_jump(code, stub);
    mprotect(page, size, PROT_READ | PROT_EXEC);
    return true;
}

bool loader_lay_detours(const void *object, const loader_detour *detours, size_t count) {
    uint8_t *stubs = map_page_near(object);
    bool works = stubs != NULL;
    for (size_t i = 0; works && i < count; i++)
        works = !detours[i].function || write_stub(stubs + i * STUB_BYTES, &detours[i]);
    works = works && mprotect(stubs, PAGE, PROT_READ | PROT_EXEC) == 0;
    if (stubs && !works)
        munmap(stubs, PAGE);
    for (size_t i = 0; works && i < count; i++)
        works = !detours[i].function || divert(&detours[i], stubs + i * STUB_BYTES);
    return works;
}

#else

bool loader_lay_detours(const void *object, const loader_detour *detours, size_t count) {
    (void)object, (void)detours, (void)count;
    return false;
}

#endif
