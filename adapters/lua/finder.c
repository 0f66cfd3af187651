#include "finder.h"

#include "../../src/processor/machine.h"
#include "facts.h"
#include "heap.h"
#include "state.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WORD = sizeof(uintptr_t),
    INTERRUPTED_STACK_WORDS = 128,
    ALLOCATOR_STACK_WORDS = 64,
    LARGEST_STACK = 8 << 20,
    LOWEST_OBJECT = 1 << 16,
    CHUNK_BYTES = 256 << 10,
    MOST_SEARCHED_BYTES = 256 << 20
};

static bool may_be_object(uintptr_t word, const void *stack) {
    return word % WORD == 0 && word >= LOWEST_OBJECT && !(word >> 48) &&
           word - (uintptr_t)stack >= LARGEST_STACK;
}

/* A closed state may still look whole, but for its count of bytes. */
static bool read_global(const vm_global *global, vm_global *copy) {
    const char *main = (const char *)vml_main_of(global);
    const vm_global *of_main;
    return vms_read(&of_main, main + offsetof(vm_thread, global), WORD) && of_main == global &&
           vms_read(copy, global, sizeof *copy) && copy->allocate &&
           vm_heap_bytes(copy) > (ptrdiff_t)vml_facts.first_block_bytes;
}

static bool read_thread(uintptr_t address, vm_thread *thread, vm_global *global) {
    return vms_read(thread, (const void *)address, sizeof *thread) && thread->tag == LUA_TTHREAD &&
           read_global(thread->global, global);
}

/* Any thread but the first has its own data at the top of its stack. */
static bool is_on_own_stack(const void *address, const void *innermost) {
    uintptr_t to_top = (uintptr_t)vml_this_thread() - (uintptr_t)innermost;
    return (uintptr_t)address - (uintptr_t)innermost <
           (to_top < LARGEST_STACK ? to_top : LARGEST_STACK);
}

/* Lua's interpreter keeps its coroutine in a register that calls preserve, so whatever it has
 * called has that in the register or on the stack. */
lua_State *vml_find_interrupted(const void *registers) {
    uintptr_t words[VMS__MOST_REGISTERS + INTERRUPTED_STACK_WORDS];
    const void *stack = (const void *)vms__machine_state_of(registers).sp;
    size_t count = vms__general_registers(registers, words);
    if (vms_read(words + count, stack, (size_t)INTERRUPTED_STACK_WORDS * WORD))
        count += INTERRUPTED_STACK_WORDS;
    for (size_t i = 0; vml_facts.direct && i < count; i++) {
        vm_thread thread;
        vm_global global;
        if (may_be_object(words[i], stack) && !memmem(words, i * WORD, &words[i], WORD) &&
            read_thread(words[i], &thread, &global) && is_on_own_stack(thread.error_jump, stack))
            return (lua_State *)words[i];
    }
    return NULL;
}

/* Lua needs its coroutine or its vm_global once the allocator has returned. */
__attribute__((noinline)) lua_State *vml_find_allocating(lua_Alloc allocator) {
    enum { SAVED_REGISTER_WORDS = 16 };
    __builtin_unwind_init();
    const uintptr_t *stack = (const uintptr_t *)__builtin_frame_address(0) - SAVED_REGISTER_WORDS;
    uintptr_t words[ALLOCATOR_STACK_WORDS];
    if (!vms_read(words, stack, sizeof words))
        return NULL;
    for (size_t i = 0; i < ALLOCATOR_STACK_WORDS; i++) {
        vm_thread thread;
        vm_global global;
        if (may_be_object(words[i], stack) &&
            (read_thread(words[i], &thread, &global) ||
             read_thread(words[i] -= (uintptr_t)vml_facts.main_to_global, &thread, &global)) &&
            global.allocate == allocator &&
            (!thread.error_jump || is_on_own_stack(thread.error_jump, stack)))
            return (lua_State *)words[i];
    }
    return NULL;
}

typedef struct heap_search {
    void (*visit)(vm_global *global, const vm_global *copy);
    uintptr_t *words;
    size_t searched_bytes;
} heap_search;

/* A main thread points to the vm_global beside it. */
static void search_words(heap_search *search, uintptr_t start, size_t bytes) {
    uintptr_t distance = (uintptr_t)vml_facts.main_to_global - offsetof(vm_thread, global);
    search->searched_bytes += bytes;
    if (!vms_read(search->words, (const void *)start, bytes))
        return;
    for (size_t i = 0; i < bytes / WORD; i++) {
        uintptr_t field = start + i * WORD, main = field - offsetof(vm_thread, global);
        vm_thread thread;
        vm_global global;
        if (search->words[i] == field + distance && read_thread(main, &thread, &global))
            search->visit(thread.global, &global);
    }
}

/* Pages that are not in memory stay out of it. */
static void search_chunk(heap_search *search, uintptr_t start, size_t bytes) {
    unsigned char is_resident[CHUNK_BYTES / VML_SMALLEST_PAGE];
    size_t page = (size_t)getpagesize(), pages = bytes / page;
    if (mincore((void *)start, bytes, is_resident) != 0)
        return;
    for (size_t first = 0, end; first < pages; first = end + 1) {
        for (end = first; end < pages && (is_resident[end] & 1);)
            end++;
        if (end > first)
            search_words(search, start + first * page, (end - first) * page);
    }
}

/* Most states are made early, so each mapping is searched from its older end. A large heap has more
 * of them at the oldest ends of its mappings than anywhere else. */
static bool search_mapping(heap_search *search, uintptr_t start, uintptr_t end, bool grows_up) {
    enum { MOST_BYTES_PER_MAPPING = 64 << 20, LARGEST_SPAN = 1 << 30 };
    size_t before = search->searched_bytes;
    for (size_t done = 0; done < end - start; done += CHUNK_BYTES) {
        size_t bytes = end - start - done < CHUNK_BYTES ? end - start - done : CHUNK_BYTES;
        if (search->searched_bytes > MOST_SEARCHED_BYTES || done > LARGEST_SPAN ||
            search->searched_bytes - before > MOST_BYTES_PER_MAPPING)
            return false;
        search_chunk(search, grows_up ? start + done : end - done - bytes, bytes);
    }
    return true;
}

bool vml_find_all(void (*visit)(vm_global *global, const vm_global *copy)) {
    heap_search search = {
        visit, mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
        0};
    if (search.words == MAP_FAILED)
        return false;
    FILE *maps = fopen("/proc/self/maps", "re");
    bool is_whole = maps != NULL;
    char *line = NULL;
    for (size_t capacity = 0; maps && getline(&line, &capacity, maps) > 0;) {
        char *rest;
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (strncmp(rest, " rw-p", 5) == 0 && !strchr(rest, '/') && !strstr(rest, "[stack"))
            is_whole &= search_mapping(&search, start, end, strstr(rest, "[heap]"));
    }
    free(line);
    if (maps)
        fclose(maps);
    munmap(search.words, CHUNK_BYTES);
    return is_whole;
}
