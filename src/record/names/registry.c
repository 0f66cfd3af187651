#include "record/names/registry.h"

#include "os/threads.h"

static pthread_mutex_t registry_mutex = PTHREAD_MUTEX_INITIALIZER;

void vms__registry_lock(void) { pthread_mutex_lock(&registry_mutex); }

void vms__registry_unlock(void) { pthread_mutex_unlock(&registry_mutex); }

bool vms__registry_comes_free(void) {
    return vms__mutex_lock_soon(&registry_mutex) && pthread_mutex_unlock(&registry_mutex) == 0;
}

/* Fork handlers that are registered later run earlier. This one is registered first, so the
 * registry's lock is taken after those of a recording. */
__attribute__((constructor(101))) static void hold_registry_across_fork(void) {
    pthread_atfork(vms__registry_lock, vms__registry_unlock, vms__registry_unlock);
}
