#include "sightings.h"

#include "discovery.h"
#include "doorbell.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <vmscope/vmscope.h>

enum { MOST_WAITS_FOR_A_CLOSE = 100, NO_THREAD = 1 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static vms_map threads; /* By the global state. NO_THREAD until they are sampled. */
static atomic_uint closing;

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void release_lock(void) { pthread_mutex_unlock(&lock); }

/* Another thread may have been changing the map, which is therefore left behind. */
static void forget_in_child(void) {
    if (pthread_mutex_trylock(&lock) != 0)
        threads = (vms_map){0};
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    closing = 0;
}

static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_in_child); }

/* A state that is being closed still looks whole. */
static bool await_closes(void) {
    for (int waits = 0; closing && waits < MOST_WAITS_FOR_A_CLOSE; waits++) {
        release_lock();
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        take_lock();
    }
    return !closing;
}

static void sight(vmj_global *global) {
    take_lock();
    if (await_closes() && vmj_read_main(global, &(vmj_coroutine){0}))
        vms_map_put(&threads, (uintptr_t)global, 0, NO_THREAD);
    release_lock();
}

void vmj_sightings_find(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    vmj_discover_states(sight);
}

static bool ring(void *context, vms_map_entry *entry) {
    (void)context;
    vmj_doorbell_ring((vmj_global *)entry->key);
    return true;
}

void vmj_sightings_ring(void) {
    take_lock();
    vms_map_visit(&threads, ring, NULL);
    release_lock();
}

static bool begin_thread(void *recording, vms_map_entry *entry) {
    vmj_global *global = (vmj_global *)entry->key;
    vms_thread *thread = vms_thread_begin(recording, "main", 0, global);
    vms_thread_bind(thread, vmj_discover_thread(global));
    entry->value = (uintptr_t)thread;
    return thread;
}

void vmj_sightings_sample(vms_recording *recording) {
    take_lock();
    vms_map_visit(&threads, begin_thread, recording);
    release_lock();
}

static vms_thread *thread_in(uint64_t value) {
    return value == NO_THREAD ? NULL : (vms_thread *)(uintptr_t)value;
}

vms_thread *vmj_sightings_take(const vmj_global *global) {
    take_lock();
    uint64_t value = vms_map_remove(&threads, (uintptr_t)global, 0);
    release_lock();
    return thread_in(value);
}

void vmj_sightings_close(lua_State *L, void (*close)(lua_State *L)) {
    closing++;
    vms_thread_end(vmj_sightings_take(vmj_coroutine_of(L)->global));
    close(L);
    closing -= closing > 0;
}

static bool end_thread(void *recording, vms_map_entry *entry) {
    if (vmj_discover_thread((vmj_global *)entry->key) != VMS_OS_THREAD_NONE)
        vms_note(recording, 0,
                 "A LuaJIT state stayed in one compiled loop or one call of C throughout, so it "
                 "has samples and nothing else.");
    vms_thread_end(thread_in(entry->value));
    return false;
}

void vmj_sightings_stop(vms_recording *recording) {
    take_lock();
    vms_map_visit(&threads, end_thread, recording);
    vms_map_clear(&threads);
    release_lock();
}
