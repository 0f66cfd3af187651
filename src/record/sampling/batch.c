#include "record/sampling/batch.h"

#include <string.h>

#include "os/errno_guard.h"

enum { SMALLEST_BATCH = 32 << 10, LARGEST_BATCH = 64 << 20, WAITS_FOR_A_HANDLER = 400 };

#define BORROWED ((vms__batch *)1)

bool vms__batch_reserve(vms__batch **batch, size_t bytes) {
    vms__batch *old = *batch;
    size_t kept = sizeof *old + (old ? old->used : 0), size = old ? old->size : SMALLEST_BATCH;
    if (old && kept + bytes <= size)
        return true;
    while (size < kept + bytes)
        size *= 2;
    vms__batch *larger = size <= LARGEST_BATCH ? vms__pages_map(size) : NULL;
    if (!larger)
        return false;
    if (old)
        memcpy(larger, old, kept);
    larger->size = size;
    vms__batch_free(old);
    *batch = larger;
    return true;
}

void vms__batch_free(vms__batch *batch) {
    if (batch)
        vms__pages_unmap(batch, batch->size);
}

bool vms__batch_borrow(vms_thread *thread, vms__batch **batch) {
    *batch = __atomic_exchange_n(&thread->sampler.batch, BORROWED, __ATOMIC_ACQUIRE);
    return *batch != BORROWED;
}

void vms__batch_return(vms_thread *thread, vms__batch *batch) {
    VMS__PUBLISH(thread->sampler.batch, batch);
    VMS__PUBLISH(thread->sampler.has_batched, 1);
    VMS__PUBLISH(thread->recording->sampler.has_work, 1);
}

static bool replace_batch(vms_thread *thread, vms__batch *expected, vms__batch *batch) {
    return __atomic_compare_exchange_n(&thread->sampler.batch, &expected, batch, false,
                                       __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

vms__batch *vms__batch_collect(vms_thread *thread, bool insist) {
    VMS__KEEP_ERRNO;
    if (!VMS__PEEK(thread->sampler.has_batched) ||
        !__atomic_exchange_n(&thread->sampler.has_batched, 0, __ATOMIC_ACQUIRE))
        return NULL;
    for (int waits = 0; waits < WAITS_FOR_A_HANDLER; waits++) {
        vms__batch *batch = VMS__PEEK(thread->sampler.batch);
        if (batch != BORROWED && replace_batch(thread, batch, NULL))
            return batch;
        if (!insist)
            break;
        nanosleep(&(struct timespec){0, 20000}, NULL);
    }
    return NULL;
}

void vms__batch_recycle(vms_thread *thread, vms__batch *batch) {
    batch->used = 0;
    if (!replace_batch(thread, NULL, batch))
        vms__batch_free(batch);
}

void vms__batch_discard(vms_thread *thread) {
    if (thread->sampler.batch != BORROWED)
        vms__batch_free(thread->sampler.batch);
    thread->sampler.batch = NULL;
}
