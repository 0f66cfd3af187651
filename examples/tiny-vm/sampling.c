/* Two ways to be sampled. A VM needs only one. */
#include "vm.h"

size_t copy_stack(const machine *vm, vms_location *stack, size_t capacity) {
    const fiber *running = vm->running;
    size_t depth = running ? running->depth : 0;
    for (size_t i = 0; i < depth && i < capacity; i++) {
        const frame *each = &running->frames[depth - 1 - i];
        stack[i] = (vms_location){each->word->profile_id, each->tier, each->at->line};
    }
    return depth;
}

void locate(machine *vm) {
    vms_location stack[MOST_FRAMES];
    if (vm->thread)
        vms_locate(vm->thread, stack, copy_stack(vm, stack, MOST_FRAMES));
}

bool walk_stack(void *context, vms_thread *thread, vms_walk *walk) {
    (void)context;
    size_t depth = copy_stack(vms_thread_data(thread), walk->frames, walk->capacity);
    walk->is_cut = depth > walk->capacity;
    walk->depth = walk->is_cut ? walk->capacity : depth;
    return true;
}

void ask_for_sample(void *context, vms_thread *thread, vms_duration elapsed) {
    (void)context, (void)elapsed;
    machine *vm = vms_thread_data(thread);
    __atomic_store_n(&vm->wants_sample, true, __ATOMIC_RELAXED);
}

void take_sample(machine *vm) {
    vms_location stack[MOST_FRAMES];
    if (__atomic_exchange_n(&vm->wants_sample, false, __ATOMIC_RELAXED))
        vms_sample(vm->thread, stack, copy_stack(vm, stack, MOST_FRAMES), NULL);
}
