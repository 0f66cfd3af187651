/* The states and tables of another process's Lua. */
#include <lua/dump/vm.h>

#include "../layout.h"
#include "values.h"

/* A state is one block: the main coroutine and then the global state, or from 5.5 the reverse. */
enum { LARGEST_STATE = 2048, WORD = sizeof(uintptr_t) };

enum { STATUS_OFFSET = LUA_VERSION_NUM == 503 ? 12 : LUA_VERSION_NUM == 505 ? 11 : 10 };

#if LUA_VERSION_NUM == 501
/* It follows two sizes, two settings and the panic function. */
enum { REGISTRY_OFFSET = offsetof(vm_global, total) + 5 * WORD };
#elif LUA_VERSION_NUM <= 503
enum { REGISTRY_OFFSET = offsetof(vm_global, skip_registry) };
#else
enum { REGISTRY_OFFSET = offsetof(vm_global, skip_values) };
#endif

static uintptr_t global_of(uintptr_t coroutine) { return VMD_FIELD(coroutine, vm_thread, global); }

static bool is_beside(uintptr_t coroutine, uintptr_t global) {
    return (LUA_VERSION_NUM == 505 ? coroutine - global : global - coroutine) - WORD <
           (LUA_VERSION_NUM == 505 ? LARGEST_STATE : sizeof(vm_thread) + 4 * WORD);
}

uintptr_t vm_registry(uintptr_t state) {
    vm_value registry;
    VMD_READ(registry, global_of(state) + REGISTRY_OFFSET);
    bool is_table = (registry.tag & VM_TAG_MASK) == LUA_TTABLE &&
                    tag_of((uintptr_t)registry.pointer) == LUA_TTABLE;
    return is_table ? (uintptr_t)registry.pointer : 0;
}

/* A closed state may still be in freed memory, but its list of objects has been emptied. */
static bool is_state(uintptr_t address) {
    uintptr_t first = vm_first_object(address);
    return tag_of(address) == LUA_TTHREAD && is_beside(address, global_of(address)) &&
           vm_registry(address) && first && (first != address || vmd_word(address, 0));
}

void vm_find_states(void *states, uintptr_t address, const uintptr_t *words, size_t count) {
    uintptr_t start = address - offsetof(vm_thread, global);
    for (size_t i = 0; i < count; i++, start += WORD)
        if (is_beside(start, words[i]) && is_state(start))
            VMD_ADD(states, uintptr_t) = start;
}

uintptr_t vm_state_of(uintptr_t coroutine) {
    static uintptr_t last;
    if (tag_of(coroutine) != LUA_TTHREAD)
        return 0;
    uintptr_t global = global_of(coroutine);
    if (global_of(last) == global && is_state(last))
        return last;
    for (uintptr_t each = global - LARGEST_STATE; each < global + LARGEST_STATE; each += WORD)
        if (is_beside(each, global) && global_of(each) == global && is_state(each))
            return last = each;
    return 0;
}

uintptr_t vm_first_object(uintptr_t state) {
    return VMD_FIELD(global_of(state), vm_global, objects);
}

uintptr_t vm_running(uintptr_t state) {
    (void)state;
    return 0;
}

uintptr_t vm_machine_frame(uintptr_t coroutine) {
    return VMD_FIELD(coroutine, vm_thread, error_jump);
}

bool vm_is_suspended(uintptr_t coroutine) {
    return (uint8_t)vmd_word(coroutine, STATUS_OFFSET) == LUA_YIELD;
}

bool vm_has_failed(uintptr_t coroutine) {
    return (uint8_t)vmd_word(coroutine, STATUS_OFFSET) > LUA_YIELD;
}
