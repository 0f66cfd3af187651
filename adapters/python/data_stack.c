#include "data_stack.h"

#include <pthread.h>
#include <sched.h>

#include "heap.h"
#include "process.h"
#include "session.h"
#include "threads.h"

/* The object allocator asks for its arenas here too, and must not be entered again meanwhile. */
enum { SMALLEST_ARENA = 256 * 1024 };

static PyObjectArenaAllocator underneath;
static uint64_t frees;
static unsigned holders;

uint64_t data_stack_frees(void) { return __atomic_load_n(&frees, __ATOMIC_RELAXED); }

/* The walk's reads are plain, and on aarch64 they could pass the count without the fence. Its
 * partner is the count of frees in on_free. */
void data_stack_hold(void) {
    __atomic_fetch_add(&holders, 1, __ATOMIC_SEQ_CST);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void data_stack_release(void) { __atomic_fetch_sub(&holders, 1, __ATOMIC_RELEASE); }

static void *on_alloc(void *context, size_t size) {
    (void)context;
    PyThreadState *state = current_state();
    if (size < SMALLEST_ARENA && session.features && in_main_interpreter(state) &&
        !state->datastack_chunk) {
        process_follow_fork();
        threads_welcome(state);
    }
    vms_blocks_mute();
    void *block = underneath.alloc(underneath.ctx, size);
    vms_blocks_unmute();
    if (block && size == HEAP_ARENA_SIZE)
        heap_change(HEAP_ARENA_SIZE);
    return block;
}

/* A holder is a signal handler that never waits, so this wait is as short as one walk. */
static void on_free(void *context, void *block, size_t size) {
    (void)context;
    __atomic_fetch_add(&frees, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&holders, __ATOMIC_SEQ_CST))
        sched_yield();
    if (size == HEAP_ARENA_SIZE)
        heap_change(-HEAP_ARENA_SIZE);
    underneath.free(underneath.ctx, block, size);
}

static void forget_holders(void) { holders = 0; }

void data_stack_install(void) {
    if (underneath.alloc)
        return;
    pthread_atfork(NULL, NULL, forget_holders);
    PyObject_GetArenaAllocator(&underneath);
    PyObject_SetArenaAllocator(&(PyObjectArenaAllocator){NULL, on_alloc, on_free});
}
