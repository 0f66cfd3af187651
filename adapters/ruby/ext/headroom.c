#include "headroom.h"

#include "vm.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>
#include <vmscope/base.h>

enum { SPARE_BYTES = 256 * 1024, MARGIN_BYTES = 48 * 1024, MOVE_BYTES = 3072 };

static struct {
    atomic_bool is_taken;
    void (*body)(const void *);
    const void *argument;
    ucontext_t inside, outside;
    char stack[SPARE_BYTES];
} spare;

/* The lowest address of the OS thread's own stack, or 0. */
static _Thread_local uintptr_t thread_floor;

void headroom_measure_thread(void) {
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    if (thread_floor || pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    if (pthread_attr_getstack(&attributes, &lowest, &size) == 0)
        thread_floor = (uintptr_t)lowest;
    pthread_attr_destroy(&attributes);
}

/* Ruby's check is right for fibers and the main thread, and overrates the stacks of other threads.
 * It records where the stack ends, which must never be on the spare one. */
bool headroom_is_short(void) {
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here - (uintptr_t)spare.stack >= SPARE_BYTES &&
           (here - thread_floor < MARGIN_BYTES || ruby_stack_check());
}

static void run_body(void) { spare.body(spare.argument); }

/* Ruby builds the error for an overflow on the signal stack, and hooks run there too. A signal that
 * came after a move from there would overwrite it. The C library's own functions cannot put off the
 * sampler's signal. */
static uint64_t set_signal_mask(uint64_t mask) {
    uint64_t previous = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &previous, sizeof mask);
    return previous;
}

/* If the stack cannot hold the move itself, it overflows here, while nothing is taken or masked.
 * The room covers a sanitizer's wrappers, and is less than the guard page that it must not skip. */
__attribute__((noinline)) static void touch_room_for_move(void) {
    volatile char room[MOVE_BYTES];
    room[0] = 0;
    (void)room;
}

__attribute__((noinline)) void headroom_call_on_spare(void (*body)(const void *),
                                                      const void *argument) {
    touch_room_for_move();
    /* Only a thread of another Ractor can have taken it. */
    if (atomic_exchange(&spare.is_taken, true)) {
        body(argument);
        return;
    }
    spare.body = body;
    spare.argument = argument;
    uint64_t mask = set_signal_mask(~(UINT64_C(1) << (SIGSEGV - 1) | UINT64_C(1) << (SIGBUS - 1)));
    getcontext(&spare.inside);
    spare.inside.uc_stack = (stack_t){.ss_sp = spare.stack, .ss_size = SPARE_BYTES};
    spare.inside.uc_link = &spare.outside;
    makecontext(&spare.inside, run_body, 0);
    swapcontext(&spare.outside, &spare.inside);
    spare.is_taken = false;
    set_signal_mask(mask);
}

void headroom_call(void (*body)(const void *), const void *argument) {
    if (VMS_UNLIKELY(headroom_is_short()))
        headroom_call_on_spare(body, argument);
    else
        body(argument);
}
