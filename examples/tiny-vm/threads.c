/* OS threads, the lock that they share, and the fibers that take turns on each. */
#include <stdlib.h>
#include <time.h>

#include "vm.h"

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;

void take_lock(machine *vm) {
    if (pthread_mutex_trylock(&shared_lock) == 0)
        return;
    uint64_t start_ns = vms_now_ns();
    vms_thread_waits(vm->thread, VMS_STATE_LOCK);
    pthread_mutex_lock(&shared_lock);
    vms_thread_waits(vm->thread, VMS_STATE_RUNNING);
    locate(vm);
    vms_lock_wait(vm->thread, vms_label_intern("the shared lock"), vms_now_ns() - start_ns);
    take_sample(vm);
}

void release_lock(void) { pthread_mutex_unlock(&shared_lock); }

void start_fiber(machine *vm, word *entry) {
    fiber *made = vm->fibers;
    while (made->entry)
        if (++made == vm->fibers + MOST_FIBERS)
            fail("too many fibers for", entry->name);
    *made = (fiber){.entry = entry};
    locate(vm);
    made->task = vms_task_new(vm->thread, profile_id_of(vm, entry), VMS_TASK_APART);
}

static void give_turn(machine *vm, fiber *next) {
    vms_location stack[MOST_FRAMES];
    vms_task_enter(vm->thread, next->task);
    vm->running = next;
    resume(vm);
    if (next->depth) {
        vms_task_await(vm->thread, stack, copy_stack(vm, stack, MOST_FRAMES));
    } else {
        vms_task_finish(vm->thread);
        vms_task_free(next->task);
        next->entry = NULL;
    }
    vm->running = NULL;
}

/* Sleeps until one is due. NULL once all have finished. */
static fiber *next_fiber(machine *vm) {
    fiber *next = NULL;
    for (fiber *each = vm->fibers; each < vm->fibers + MOST_FIBERS; each++)
        if (each->entry && (!next || each->wake_ns < next->wake_ns))
            next = each;
    for (uint64_t now; next && (now = vms_now_ns()) < next->wake_ns;) {
        uint64_t left = next->wake_ns - now;
        nanosleep(&(struct timespec){(time_t)(left / 1000000000), (long)(left % 1000000000)}, NULL);
        take_sample(vm);
    }
    return next;
}

void run_machine(machine *vm) {
    word *entry = &vm->words[vm->first_word];
    vm->thread = vms_thread_begin(recording, entry->name, vm->parent_id, vm);
    start_fiber(vm, entry);
    for (fiber *next; (next = next_fiber(vm));)
        give_turn(vm, next);
    for (size_t i = 0; i < vm->child_count; i++)
        pthread_join(vm->children[i], NULL);
    for (size_t i = 0; i < vm->word_count; i++)
        report_feedback(&vm->words[i]);

    if (!vm->parent_id)
        vms_stop(recording);
    free_heap(vm);
    vms_thread_end(vm->thread);
    free(vm);
}

static void *run_child(void *vm) {
    run_machine(vm);
    return NULL;
}

void start_thread(machine *vm, size_t entry) {
    machine *child = load(vm->file);
    child->first_word = entry;
    child->parent_id = vms_thread_id(vm->thread);
    if (vm->child_count == MOST_CHILDREN ||
        pthread_create(&vm->children[vm->child_count++], NULL, run_child, child) != 0)
        fail("cannot start a thread for", vm->words[entry].name);
}
