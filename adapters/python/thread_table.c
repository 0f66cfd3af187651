#include "thread_table.h"

#include <pthread.h>

PER_THREAD running_thread threads_running;
uint64_t threads_epoch = 1;

static vms_map threads; /* By state and its id. */

/* Held to change `threads`, and to read it without the global lock. */
static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;

py_thread *threads_find(const PyThreadState *state) {
    if (threads_is_running(state))
        return threads_running.thread;
    brief_lock_take(&threads_lock);
    py_thread *thread = (py_thread *)vms_map_get(&threads, (uintptr_t)state, state->id);
    brief_lock_drop(&threads_lock);
    return thread;
}

uint32_t threads_id_of(const PyThreadState *state) {
    uint64_t state_id;
    if (!state || !vms_read(&state_id, &state->id, sizeof state_id) ||
        pthread_mutex_trylock(&threads_lock))
        return 0;
    const py_thread *thread = (const py_thread *)vms_map_get(&threads, (uintptr_t)state, state_id);
    uint32_t id = thread ? vms_thread_id(thread->own) : 0;
    pthread_mutex_unlock(&threads_lock);
    return id;
}

static bool keep_oldest(void *context, vms_map_entry *entry) {
    vms_map_entry *oldest = context;
    if (!oldest->value || entry->subkey < oldest->subkey)
        *oldest = *entry;
    return true;
}

py_thread *thread_table_oldest(void) {
    vms_map_entry oldest = {0};
    pthread_mutex_lock(&threads_lock);
    vms_map_visit(&threads, keep_oldest, &oldest);
    pthread_mutex_unlock(&threads_lock);
    return (py_thread *)oldest.value;
}

bool thread_table_add(const PyThreadState *state, py_thread *thread) {
    pthread_mutex_lock(&threads_lock);
    bool is_listed = vms_map_put(&threads, (uintptr_t)state, state->id, (uintptr_t)thread);
    pthread_mutex_unlock(&threads_lock);
    return is_listed;
}

py_thread *thread_table_remove(const PyThreadState *state, uint64_t state_id) {
    pthread_mutex_lock(&threads_lock);
    py_thread *thread = (py_thread *)vms_map_remove(&threads, (uintptr_t)state, state_id);
    pthread_mutex_unlock(&threads_lock);
    return thread;
}

static bool end_entry(void *context, vms_map_entry *entry) {
    void (**end)(py_thread *) = context;
    (*end)((py_thread *)entry->value);
    return false;
}

void thread_table_clear(void (*end)(py_thread *thread)) {
    pthread_mutex_lock(&threads_lock);
    vms_map_visit(&threads, end_entry, (void *)&end);
    pthread_mutex_unlock(&threads_lock);
}
