/* The entry of Ruby's reader: its Ractors, their threads and global locks, and all fibers. */
#include <stdlib.h>

#include "waits.h"

enum { MOST_THREADS = 1 << 16, MOST_RACTORS = 1 << 12, LOCK_WORDS = 12 };

/* Newer versions do not export the variable. The VM and its main thread point at each other. */
static void find_vm(void *context, uintptr_t address, const uintptr_t *words, size_t count) {
    (void)address;
    uintptr_t *vm = context;
    for (size_t i = 0; i < count && !*vm; i++) {
        uintptr_t thread = words[i] % WORD ? 0 : vmd_word(words[i], VM_MAIN_THREAD);
        if (thread && vmd_word(thread, THREAD_VM) == words[i] &&
            vmd_word(thread, THREAD_RACTOR) == vmd_word(words[i], VM_MAIN_RACTOR) &&
            vmd_word(vmd_word(thread, THREAD_CONTEXT), CONTEXT_THREAD) == thread)
            *vm = words[i];
    }
}

static ruby_stack *thread_around(const vmd_list *stacks, uintptr_t address) {
    VMD_EACH(ruby_stack, each, stacks)
        if (address - each->thread < THREAD_NAME)
            return each;
    return NULL;
}

/* The lock's queue is the list after its holder whose nodes are inside threads. */
static void mark_global_lock(const vmd_list *threads, uintptr_t lock) {
    uintptr_t holder = vmd_word(lock, 0);
    for (uintptr_t head = lock + WORD; head < lock + LOCK_WORDS * WORD; head += WORD) {
        ruby_stack *waiter;
        for (uintptr_t previous = head, node = vmd_word(head, 0);
             vmd_word(node, WORD) == previous && (waiter = thread_around(threads, node)) &&
             !waiter->shown.wait.kind;
             previous = node, node = vmd_word(node, 0)) {
            waiter->shown.wait = (vmd_wait){.kind = VMD_WAIT_LOCK, .what = "the global lock"};
            waiter->other = holder == waiter->thread ? 0 : holder;
        }
    }
    VMD_EACH(ruby_stack, each, threads)
        each->shown.holds_global_lock = each->thread == holder && !each->shown.wait.kind;
}

static void list_threads(uintptr_t vm, uintptr_t ractor, uintptr_t head, vmd_list *stacks) {
    size_t first = stacks->count;
    for (uintptr_t thread = vmd_word(head, 0), previous = head;
         stacks->count < MOST_THREADS && thread != head && vmd_word(thread, WORD) == previous &&
         vmd_word(thread, THREAD_RACTOR) == ractor;
         previous = thread, thread = vmd_word(thread, 0)) {
        uintptr_t native = IN_VERSIONS(thread, vmd_word(thread, THREAD_NATIVE));
        const char *name = string_of(vmd_word(thread, THREAD_NAME));
        VMD_ADD(stacks, ruby_stack) = (ruby_stack){
            .shown = {.id = thread,
                      .kind = "thread",
                      .name = !name && thread == vmd_word(vm, VM_MAIN_THREAD) ? "main" : name,
                      .os_thread = vmd->thread_of(vmd, vmd_word(native, NATIVE_PTHREAD),
                                                  (int)vmd_word(native, NATIVE_ID))},
            .thread = thread};
    }
    if (stacks->count > first)
        mark_global_lock(&(vmd_list){(ruby_stack *)stacks->items + first, stacks->count - first, 0},
                         head + LOCK_HOLDER_AFTER_THREADS);
}

/* The main Ractor and its main thread are the first of their lists, and so show where those are. */
static void list_ractors(uintptr_t vm, vmd_list *stacks) {
    uintptr_t main = vmd_word(vm, VM_MAIN_RACTOR), head = vm + VM_RACTORS;
    uintptr_t node_offset = vmd_word(head, 0) - main;
    uintptr_t threads_offset = vmd_word(vmd_word(vm, VM_MAIN_THREAD), WORD) - main;
    uintptr_t previous = head, node = vmd_word(head, 0);
    /* A list whose nodes all point back cannot be a loop, which would repeat every thread. */
    for (int i = 0; node != head && vmd_word(node, WORD) == previous && i < MOST_RACTORS; i++) {
        list_threads(vm, node - node_offset, node - node_offset + threads_offset, stacks);
        previous = node;
        node = vmd_word(node, 0);
    }
}

typedef struct fiber_search {
    const vmd_list *threads;
    uintptr_t context_offset;
    vmd_list found;
} fiber_search;

/* Ruby has no list of fibers. But each holds its context, and that points back at it. */
static void find_fibers(void *context, uintptr_t address, const uintptr_t *words, size_t count) {
    fiber_search *search = context;
    uintptr_t fiber = address - search->context_offset - CONTEXT_FIBER;
    for (size_t i = 0; i < count; i++, fiber += WORD) {
        if (words[i] != fiber)
            continue;
        uintptr_t own = fiber + search->context_offset;
        const ruby_stack *thread = thread_around(search->threads, vmd_word(own, CONTEXT_THREAD));
        VALUE object = vmd_word(fiber, FIBER_OBJECT);
        if (thread && thread->context != own && VMD_FIELD(own, vm_context, frame) &&
            data_of(object, "fiber") == fiber)
            VMD_ADD(&search->found, ruby_stack) =
                (ruby_stack){.shown = {.id = object, .kind = "fiber", .thread = thread->thread},
                             .thread = thread->thread,
                             .context = own};
    }
}

static void read_fibers(vmd_list *stacks) {
    bool has_fibers = false;
    VMD_EACH(ruby_stack, each, stacks)
        has_fibers |= vmd_word(each->thread, THREAD_FIRST_FIBER) != 0;
    if (!has_fibers)
        return;
    uintptr_t context = ((const ruby_stack *)stacks->items)->context;
    fiber_search search = {stacks, context - vmd_word(context, CONTEXT_FIBER), {0}};
    vmd->scan(vmd, VMD_HEAP, find_fibers, &search);
    VMD_EACH(ruby_stack, each, &search.found) {
        frames_read(each);
        if (each->shown.depth)
            VMD_ADD(stacks, ruby_stack) = *each;
    }
    free(search.found.items);
}

const char *vmd_read_runtime(void) {
    uintptr_t vm = 0;
    vmd->scan(vmd, VMD_RUNTIME_DATA, find_vm, &vm);
    if (!vm)
        return "its VM has not started, has ended, or is laid out otherwise";
    if (!values_find_symbols())
        vmd->note(vmd, "Ruby's table of symbols was not found, so methods have no names.");
    vmd_list stacks = {0};
    list_ractors(vm, &stacks);
    VMD_EACH(ruby_stack, each, &stacks)
        frames_read(each);
    read_fibers(&stacks);
    VMD_EACH(ruby_stack, each, &stacks) {
        if (!each->shown.holds_global_lock && !each->shown.wait.kind)
            waits_explain(each, &stacks);
        each->shown.wait.others = &each->other;
        each->shown.wait.other_count = 1;
        vmd->add(vmd, &each->shown);
        free((void *)each->shown.frames);
    }
    free(stacks.items);
    return stacks.count ? NULL : "no thread of its VM was found";
}
