/* Waits for a Lock. A Semaphore is also how `await` blocks, so a wait for one is no contention. */
#include "hooks.h"
#include "walk.h"

static bool is_held_by_another(const MVMThreadContext *tc, MVMObject *lock) {
    if (REPR(lock)->ID != MVM_REPR_ID_ReentrantMutex || !IS_CONCRETE(lock))
        return false;
    uintptr_t holder = MVM_load(&((MVMReentrantMutex *)lock)->body.holder_id);
    return holder && holder != tc->thread_id;
}

static void on_lock(MVMThreadContext *tc, MVMObject *lock) {
    moar_thread *thread = this_thread;
    if (!thread || !is_held_by_another(tc, lock)) {
        MVM_reentrantmutex_lock_checked(tc, lock);
        return;
    }
    uint64_t start_ns = vms_now_ns();
    vms_thread_waits(thread->recorded, VMS_STATE_LOCK);
    MVM_reentrantmutex_lock_checked(tc, lock);
    vms_thread_waits(thread->recorded, VMS_STATE_RUNNING);
    if (session_records(VMS_RECORD_LOCKS)) {
        uint64_t wait_ns = vms_now_ns() - start_ns;
        walk_locate(thread);
        vms_lock_wait(thread->recorded, vms_label_intern("Lock"), wait_ns);
    }
}

const hook lock_hooks[] = {HOOK(MVM_reentrantmutex_lock_checked, on_lock), {0}};
