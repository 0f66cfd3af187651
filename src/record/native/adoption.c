#include "record/native/adoption.h"

#include <stdio.h>

#include "os/thread_state.h"
#include "record/thread.h"

/* A VM may take a moment to report a new thread of its own, so an unknown thread is adopted only
 * once it has been seen twice. */
enum {
    NS_BETWEEN_LOOKS = 10 * VMS__MILLISECOND,
    LOOK_NS_PER_THREAD = 200000,
    BUSY_STRANGER_NS = 200000
};

char vms__adopted_mark;

bool vms__thread_is_adopted(const vms_thread *thread) { return thread->data == &vms__adopted_mark; }

typedef struct thread_look {
    vms_recording *recording;
    vms__adoption *adoption;
    vms_map known; /* The OS threads of the VM and of the recorder. */
    vms_map strangers;
    uint64_t count;
} thread_look;

static bool list_known_threads(thread_look *look) {
    vms_recording *recording = look->recording;
    pthread_mutex_lock(&recording->roster);
    int writer = VMS__PEEK(recording->service.writer.os_thread);
    bool is_whole = writer > 0 && vms_map_put(&look->known, (uintptr_t)writer, 0, 1) &&
                    vms_map_put(&look->known, (uintptr_t)vms__os_thread(), 0, 1);
    const vms__own_thread *attachers[] = {&recording->service.starter, &recording->service.stopper};
    for (size_t i = 0; i < 2; i++)
        if (attachers[i]->os_thread > 0)
            is_whole &= vms_map_put(&look->known, (uintptr_t)attachers[i]->os_thread, 0, 1);
    for (vms_thread *thread = recording->threads; thread; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        if (thread->os_thread > 0 && !thread->end_ns && !vms__thread_is_adopted(thread))
            is_whole &= vms_map_put(&look->known, (uintptr_t)thread->os_thread, 0, 1);
        pthread_mutex_unlock(&thread->lock);
    }
    pthread_mutex_unlock(&recording->roster);
    return is_whole;
}

static void adopt_thread(thread_look *look, int os_thread) {
    char own_name[32], name[64];
    vms__os_thread_name(os_thread, own_name, sizeof own_name);
    snprintf(name, sizeof name, "%s (native)", own_name);
    vms_thread *thread = vms_thread_begin(look->recording, name, 0, &vms__adopted_mark);
    vms_thread_bind(thread, os_thread);
    if (thread &&
        !vms_map_put(&look->adoption->adopted, (uintptr_t)os_thread, 0, (uintptr_t)thread))
        vms_thread_end(thread);
}

static void look_at_thread(void *context, int os_thread) {
    thread_look *look = context;
    uintptr_t key = (uintptr_t)os_thread;
    look->count++;
    if (vms_map_get(&look->known, key, 0) || vms_map_get(&look->adoption->adopted, key, 0))
        return;
    uint64_t before = vms_map_get(&look->adoption->strangers, key, 0);
    uint64_t cpu_ns = vms__thread_cpu_ns(os_thread);
    if (cpu_ns != VMS_UNKNOWN && before && vms__since(before, cpu_ns) >= BUSY_STRANGER_NS)
        adopt_thread(look, os_thread);
    else
        vms_map_put(&look->strangers, key, 0, before ? before : cpu_ns + 1);
}

/* `look` is NULL to end them all. */
static bool keep_if_still_adopted(void *context, vms_map_entry *entry) {
    const thread_look *look = context;
    if (look && !vms_map_get(&look->known, entry->key, 0) &&
        vms__thread_cpu_ns((int)entry->key) != VMS_UNKNOWN)
        return true;
    vms_thread_end((vms_thread *)(uintptr_t)entry->value);
    return false;
}

void vms__adoption_tend(vms_recording *recording, vms__adoption *adoption) {
    if (!(recording->features & VMS_RECORD_NATIVE) || vms_now_ns() < adoption->next_look_ns)
        return;
    thread_look look = {.recording = recording, .adoption = adoption};
    if (list_known_threads(&look)) {
        vms_map_visit(&adoption->adopted, keep_if_still_adopted, &look);
        vms__each_os_thread(look_at_thread, &look);
    }
    vms_map_clear(&look.known);
    vms_map_clear(&adoption->strangers);
    adoption->strangers = look.strangers;
    adoption->next_look_ns =
        vms_now_ns() + vms__max(NS_BETWEEN_LOOKS, look.count * LOOK_NS_PER_THREAD);
}

void vms__adoption_end(vms__adoption *adoption) {
    vms_map_visit(&adoption->adopted, keep_if_still_adopted, NULL);
    vms_map_clear(&adoption->adopted);
    vms_map_clear(&adoption->strangers);
}
