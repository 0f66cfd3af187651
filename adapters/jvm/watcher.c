#include "watcher.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "session.h"
#include "threads.h"

enum {
    SECOND_NS = 1000000000,
    /* Most threads start early, so the looks begin often and grow rare. */
    FIRST_NAP_NS = 5000000,
    LONGEST_NAP_NS = 50000000,
    NAP_NS_PER_THREAD = 500000,
    LOOKS_PER_READING = 16,
    /* A new thread has its creator's name until it has run for a moment, so its name is read only
       once it has used this much CPU time. */
    LEAST_CPU_NS = 200000
};

static struct {
    pthread_t thread;
    sem_t stop;
    bool is_running;
} watcher;

/* VMS_UNKNOWN if the thread has gone. The kernel makes the id of its clock from the thread's. */
static uint64_t cpu_ns_of(int os_thread) {
    enum { THREAD_CPU_CLOCK = 6, ID_SHIFT = 3 };
    struct timespec used;
    if (clock_gettime((clockid_t)(~(unsigned)os_thread << ID_SHIFT | THREAD_CPU_CLOCK), &used) != 0)
        return VMS_UNKNOWN;
    return (uint64_t)used.tv_sec * SECOND_NS + (uint64_t)used.tv_nsec;
}

static bool has_gone(int os_thread) { return cpu_ns_of(os_thread) == VMS_UNKNOWN; }

static void offer_by_name(DIR *tasks, int os_thread) {
    char path[32], name[32] = "";
    (void)snprintf(path, sizeof path, "%d/comm", os_thread);
    int file = openat(dirfd(tasks), path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    if (read(file, name, sizeof name - 1) > 0) {
        name[strcspn(name, "\n")] = '\0';
        threads_offer(os_thread, name);
    }
    close(file);
}

typedef struct thread_list {
    DIR *tasks;
    nlink_t links; /* Of that folder, when it was last read. Each thread adds one. */
    unsigned looks;
    vms_map strangers; /* The OS threads that are not recorded, each with the CPU time from which
                          its name is worth reading again. */
} thread_list;

static void add_strangers(thread_list *list) {
    rewinddir(list->tasks);
    for (const struct dirent *entry; (entry = readdir(list->tasks));) {
        int os_thread = (int)strtol(entry->d_name, NULL, 10);
        if (os_thread > 0 && !vms_map_get(&list->strangers, os_thread, 0) &&
            !threads_is_known(os_thread))
            vms_map_put(&list->strangers, os_thread, 0, LEAST_CPU_NS);
    }
}

static bool keep_if_stranger(void *tasks, vms_map_entry *entry) {
    int os_thread = (int)entry->key;
    uint64_t cpu_ns = cpu_ns_of(os_thread);
    if (cpu_ns != VMS_UNKNOWN && cpu_ns >= entry->value) {
        offer_by_name(tasks, os_thread);
        entry->value = 2 * cpu_ns;
    }
    return cpu_ns != VMS_UNKNOWN && !threads_is_known(os_thread);
}

/* One thread may have taken another's place, so the list is read now and then in any case. */
static void look_at_threads(thread_list *list) {
    struct stat folder = {0};
    fstat(dirfd(list->tasks), &folder);
    if (folder.st_nlink != list->links || ++list->looks % LOOKS_PER_READING == 0) {
        list->links = folder.st_nlink;
        add_strangers(list);
        threads_reap(has_gone);
    }
    vms_map_visit(&list->strangers, keep_if_stranger, list->tasks);
}

/* False when it is time to stop. */
static bool nap(uint64_t length_ns) {
    uint64_t end_ns = vms_now_ns() + length_ns;
    struct timespec end = {(time_t)(end_ns / SECOND_NS), (long)(end_ns % SECOND_NS)};
    return sem_clockwait(&watcher.stop, CLOCK_MONOTONIC, &end) != 0;
}

static void *watch(void *unused) {
    /* Older headers lack both. Where the call fails, the program's table has to do. */
    enum { CLOSE_RANGE_CALL = 436, CLOSE_IN_A_COPY = 2 };
    pthread_setname_np(pthread_self(), "vmscope");
    syscall(CLOSE_RANGE_CALL, 0U, ~0U, CLOSE_IN_A_COPY);
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks) {
        vms_note(session.recording, VMS_RECORD_SAMPLES,
                 "/proc cannot be read, so the JVM's own threads are not told apart.");
        return unused;
    }
    thread_list list = {.tasks = tasks};
    uint64_t usual_ns = FIRST_NAP_NS, least_ns = 0;
    do {
        look_at_threads(&list);
        usual_ns += usual_ns < LONGEST_NAP_NS ? usual_ns / 4 : 0;
        least_ns = list.links * NAP_NS_PER_THREAD;
    } while (nap(usual_ns > least_ns ? usual_ns : least_ns));
    vms_map_clear(&list.strangers);
    closedir(tasks);
    return unused;
}

void watcher_start(void) {
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&watcher.stop, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    watcher.is_running = pthread_create(&watcher.thread, NULL, watch, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void watcher_stop(void) {
    if (!watcher.is_running)
        return;
    sem_post(&watcher.stop);
    pthread_join(watcher.thread, NULL);
    watcher.is_running = false;
}
