/* Programs call exit() from signal handlers, and the handler may have interrupted a probe that
 * holds a lock. Such a lock never comes free, so each one that probes take is tried first. The
 * control lock and the writer's put signals off, so no handler finds its own thread holding them.
 */
#include "record/session/exit.h"

#include "record/names/registry.h"
#include "record/thread.h"

static bool probe_locks_come_free(vms_recording *recording) {
    if (!vms__spin_lock_soon(&recording->live.lock))
        return false;
    vms__spin_unlock(&recording->live.lock);
    if (!vms__mutex_lock_soon(&recording->roster))
        return false;
    vms_thread *thread = recording->threads;
    for (; thread && vms__mutex_lock_soon(&thread->lock); thread = thread->next)
        pthread_mutex_unlock(&thread->lock);
    pthread_mutex_unlock(&recording->roster);
    return !thread;
}

void vms__stop_at_exit(void) {
    if (!vms__registry_comes_free())
        return;
    vms_recording *recording = vms_active();
    if (recording && probe_locks_come_free(recording))
        vms_stop(recording);
    vms_release(recording);
}
