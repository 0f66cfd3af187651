/* The entry of the readers of Lua and LuaJIT: finds the states, their coroutines, and the threads
 * that run them. */
#include <stdlib.h>

#include "exports.h"
#include "names.h"
#include "vm.h"

enum { MOST_OBJECTS = 5 * 1000 * 1000, MOST_STATES = 4096, FEW_COROUTINES = 256 };

typedef struct coroutine {
    uintptr_t address, state;
    uintptr_t machine_frame;
    bool is_shown; /* As a part of a thread's stack. */
} coroutine;

static void add_once(vmd_list *addresses, uintptr_t address) {
    VMD_EACH(uintptr_t, each, addresses)
        if (*each == address)
            return;
    if (address && addresses->count < MOST_STATES)
        VMD_ADD(addresses, uintptr_t) = address;
}

typedef struct stack_search {
    vmd_list *states, *threads;
} stack_search;

/* A state that runs is on a machine stack, however large the heap is. So is one that ran a moment
 * ago, whose thread may be in it again by the time of the walk. */
static void find_running(void *context, uintptr_t address, const uintptr_t *words, size_t count) {
    const stack_search *search = context;
    for (size_t i = 0; i < count; i++) {
        uintptr_t state = words[i] % sizeof *words ? 0 : vm_state_of(words[i]);
        if (!state)
            continue;
        add_once(search->states, state);
        add_once(search->threads,
                 (uintptr_t)vmd->thread_with_stack(vmd, address + i * sizeof state));
    }
}

/* Newer objects come first. A torn list can be a loop, which comes back to the last milestone. */
static void list_coroutines(uintptr_t state, vmd_list *all) {
    size_t first = all->count, steps = 1;
    uintptr_t object = vm_first_object(state), milestone = 0;
    for (; object && object != milestone && steps < MOST_OBJECTS; steps++) {
        if (object != state && vm_state_of(object) == state)
            VMD_ADD(all, coroutine) = (coroutine){object, state, vm_machine_frame(object), false};
        milestone = steps & (steps - 1) ? milestone : object;
        object = vmd_word(object, 0);
    }
    if (object)
        vmd->note(vmd, "A state has over 5 million objects, or they changed as they were read, so "
                       "older coroutines may be missing.");
    VMD_ADD(all, coroutine) = (coroutine){state, state, vm_machine_frame(state), false};
    coroutine *items = all->items;
    for (size_t last = all->count - 1; first < last; first++, last--) {
        coroutine newer = items[first];
        items[first] = items[last];
        items[last] = newer;
    }
}

static int innermost_first(const void *one, const void *other) {
    const coroutine *a = one, *b = other;
    return (a->machine_frame > b->machine_frame) - (a->machine_frame < b->machine_frame);
}

typedef struct thread_walk {
    const vmd_os_thread *thread;
    vmd_list *all;
    vmd_list chain; /* The coroutines that the thread is inside. */
    const char *caveat;
    bool has_sound;
} thread_walk;

static void add_if_inside(thread_walk *walk, uintptr_t address, uintptr_t state) {
    VMD_EACH(coroutine, each, &walk->chain)
        if (each->address == address)
            return;
    uintptr_t frame = vm_machine_frame(address);
    if (frame && vm_state_of(address) == state &&
        vmd->thread_with_stack(vmd, frame) == walk->thread)
        VMD_ADD(&walk->chain, coroutine) = (coroutine){address, state, frame, true};
}

static bool walk_thread(void *context) {
    thread_walk *walk = context;
    walk->chain.count = 0;
    VMD_EACH(coroutine, each, walk->all) {
        if (each->address == each->state)
            add_if_inside(walk, vm_running(each->state), each->state);
        if (each->address == each->state || each->machine_frame ||
            walk->all->count <= FEW_COROUTINES)
            add_if_inside(walk, each->address, each->state);
    }
    if (walk->chain.count)
        qsort(walk->chain.items, walk->chain.count, sizeof(coroutine), innermost_first);
    const char *caveat = NULL;
    bool is_sound = true;
    VMD_EACH(coroutine, each, &walk->chain)
        is_sound &=
            vm_push_frames(each->address, each == walk->chain.items ? walk->thread : NULL, &caveat);
    /* The frames that are kept are those of the last sound walk. */
    if (is_sound || !walk->has_sound)
        walk->caveat = caveat;
    walk->has_sound |= is_sound;
    return is_sound;
}

static void add_thread(const vmd_os_thread *thread, vmd_list *all) {
    thread_walk walk = {.thread = thread, .all = all};
    vmd_stack stack = {.kind = "thread", .os_thread = thread};
    vmd_walk(&stack, walk_thread, &walk);
    if (walk.caveat)
        stack.caveat = stack.caveat ? vmd_format("%s; %s", walk.caveat, stack.caveat) : walk.caveat;
    VMD_EACH(coroutine, inside, &walk.chain)
        VMD_EACH(coroutine, each, all)
            each->is_shown |= each->address == inside->address;
    if (stack.depth || stack.caveat)
        vmd->add(vmd, &stack);
    free((void *)stack.frames);
    free(walk.chain.items);
}

static bool walk_alone(void *address) {
    const char *caveat;
    return vm_push_frames((uintptr_t)address, NULL, &caveat);
}

/* One that has not begun, or has ended, has no frames and is left out. */
static void add_coroutine(const coroutine *one) {
    bool is_main = one->address == one->state;
    vmd_stack stack = {.id = one->address, .kind = is_main ? "state" : "coroutine"};
    if (vm_has_failed(one->address))
        return;
    vmd_walk(&stack, walk_alone, (void *)one->address);
    stack.state = vm_is_suspended(one->address) ? "suspended" : stack.depth ? "in a call" : "idle";
    if (stack.depth || is_main)
        vmd->add(vmd, &stack);
    free((void *)stack.frames);
}

const char *vmd_read_runtime(void) {
    vmd_list found = {0}, states = {0}, all = {0}, threads = {0};
    vmd->scan(vmd, VMD_HEAP, vm_find_states, &found);
    VMD_EACH(uintptr_t, each, &found)
        add_once(&states, *each);
    vmd->scan(vmd, VMD_STACKS, find_running, &(stack_search){&states, &threads});
    VMD_EACH(uintptr_t, each, &states)
        list_coroutines(*each, &all);
    VMD_EACH(coroutine, each, &all)
        if (each->machine_frame)
            add_once(&threads, (uintptr_t)vmd->thread_with_stack(vmd, each->machine_frame));
    VMD_EACH(uintptr_t, each, &threads)
        add_thread((const vmd_os_thread *)*each, &all);
    VMD_EACH(coroutine, each, &all)
        if (!each->is_shown)
            add_coroutine(each);
    if (!states.count)
        vmd->note(vmd,
                  "No Lua state was found: none is open, or this build is laid out otherwise.");
    names_close();
    exports_close();
    free(found.items);
    free(states.items);
    free(all.items);
    free(threads.items);
    return NULL;
}
