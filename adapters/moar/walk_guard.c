#include "walk_guard.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static atomic_uint walks;

static void forget_other_threads(void) { walks = 0; }

void walk_guard_init(void) { pthread_atfork(NULL, NULL, forget_other_threads); }

void walk_guard_enter(void) { walks++; }

void walk_guard_leave(void) { walks--; }

void walk_guard_await(void) {
    while (walks)
        sched_yield();
}
