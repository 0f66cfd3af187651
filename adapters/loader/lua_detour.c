#include "lua_detour.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../src/processor/detour.h"

enum { STUB_BYTES = VMS__FAR_JUMP_BYTES + VMS__MOVED_BYTES, PLACES_TRIED = 64 };

/* A stub holds a far jump to the replacement, and then the moved instructions with a jump back. */
static bool write_stub(uint8_t *stub, const loader_detour *detour) {
    vms__write_far_jump(stub, detour->replacement);
    return vms__move_instructions(stub + VMS__FAR_JUMP_BYTES,
                                  vms__first_instruction(detour->function));
}

/* Below the object, since the heap grows from its other end. */
static uint8_t *map_page_near(const void *object, size_t page_size) {
    for (uintptr_t pages = 1; pages <= PLACES_TRIED; pages++) {
        void *wanted = (void *)((uintptr_t)object - pages * page_size);
        void *page =
            mmap(wanted, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == wanted)
            return page;
        if (page != MAP_FAILED)
            munmap(page, page_size);
    }
    return NULL;
}

/* Some processors do not see new code until it has been flushed from their caches. */
static bool make_runnable(uint8_t *start, size_t size) {
    __builtin___clear_cache((char *)start, (char *)start + size);
    return mprotect(start, size, PROT_READ | PROT_EXEC) == 0;
}

static bool divert(const loader_detour *detour, uint8_t *stub, size_t page_size) {
    uint8_t *code = vms__first_instruction(detour->function);
    uint8_t *page = code - (uintptr_t)code % page_size;
    size_t size = (size_t)(code - page) + VMS__NEAR_JUMP_BYTES;
    if (mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    *detour->original = stub + VMS__FAR_JUMP_BYTES;
    vms__write_near_jump(code, stub);
    make_runnable(page, size);
    return true;
}

bool loader_lay_detours(const void *object, const loader_detour *detours, size_t count) {
    size_t page_size = (size_t)getpagesize();
    uint8_t *stubs = map_page_near(object, page_size);
    bool works = stubs != NULL;
    for (size_t i = 0; works && i < count; i++)
        works = !detours[i].function || write_stub(stubs + i * STUB_BYTES, &detours[i]);
    works = works && make_runnable(stubs, count * STUB_BYTES);
    if (stubs && !works)
        munmap(stubs, page_size);
    for (size_t i = 0; works && i < count; i++)
        works = !detours[i].function || divert(&detours[i], stubs + i * STUB_BYTES, page_size);
    return works;
}
