#include "os/private_descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/threads.h"

/* Older headers lack both. The number is the same on every processor. */
enum { CLOSE_RANGE_CALL = 436, CLOSE_IN_A_COPY = 2 };

/* A copy would keep the program's pipes and sockets open after it has closed them. */
static void close_copies(void) {
    DIR *listing = opendir("/proc/thread-self/fd");
    if (!listing) {
        for (int descriptor = getdtablesize(); descriptor--;)
            vms__private_close(descriptor);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && descriptor != dirfd(listing))
            vms__private_close(descriptor);
    }
    closedir(listing);
}

/* close_range needs Linux 5.9, and containers refuse unshare. */
bool vms__descriptors_make_private(void) {
    if (syscall(CLOSE_RANGE_CALL, 0U, ~0U, CLOSE_IN_A_COPY) == 0)
        return true;
    if (syscall(SYS_unshare, CLONE_FILES) != 0)
        return false;
    close_copies();
    return true;
}

typedef struct private_job {
    void (*work)(void *context);
    void *context;
    int os_thread;
    bool was_run;
} private_job;

static uint64_t private_jobs_cpu_ns;

static void *run_private_job(void *argument) {
    private_job *job = argument;
    job->os_thread = vms__os_thread();
    job->was_run = vms__descriptors_make_private();
    if (job->was_run)
        job->work(job->context);
    __atomic_fetch_add(&private_jobs_cpu_ns, vms__own_cpu_ns(), __ATOMIC_RELAXED);
    return NULL;
}

bool vms__with_private_descriptors(void (*work)(void *context), void *context) {
    private_job job = {.work = work, .context = context};
    pthread_t thread;
    if (!vms__spawn(&thread, run_private_job, &job))
        return false;
    pthread_join(thread, NULL);
    vms__await_thread_gone(job.os_thread);
    return job.was_run;
}

uint64_t vms__private_work_cpu_ns(void) {
    return __atomic_load_n(&private_jobs_cpu_ns, __ATOMIC_RELAXED);
}

int vms__private_open(const char *path, int flags) {
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_NONBLOCK | O_NOCTTY);
}

ssize_t vms__private_read(int descriptor, void *into, size_t size) {
    return syscall(SYS_read, descriptor, into, size);
}

void vms__private_close(int descriptor) { syscall(SYS_close, descriptor); }

ssize_t vms__private_read_file(const char *path, void *into, size_t size) {
    int descriptor = vms__private_open(path, O_RDONLY);
    if (descriptor < 0)
        return -1;
    ssize_t length = vms__private_read(descriptor, into, size);
    vms__private_close(descriptor);
    return length;
}
