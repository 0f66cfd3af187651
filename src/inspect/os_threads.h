/* What the kernel says of another process's threads. */
#ifndef VMSCOPE_INSPECT_OS_THREADS_H
#define VMSCOPE_INSPECT_OS_THREADS_H

#include <dump/host.h>

#include "inspect/target.h"

enum { NO_CALL = -1 };

typedef struct os_thread {
    vmd_os_thread seen;
    int own_id; /* Inside the process's namespace. */
    char name[16];
    char state;        /* As `ps` shows it. */
    uint64_t switches; /* How often it has left a core. */
    long call;         /* The system call that it is in. */
    uint64_t arguments[6];
    uint64_t sp, pc; /* 0 while it runs. */
} os_thread;

typedef struct os_threads {
    target *process;
    GArray *all; /* Of os_thread, which do not move. */
    /* The offset of a thread's id in the struct that a pthread_t points to. 0 until it has been
     * looked for, and -1 if it is unknown. */
    int id_offset;
} os_threads;

os_threads os_threads_list(target *process);

/* True if no thread has run since they were listed. */
bool os_threads_stood_still(const os_threads *threads);

/* These answer what a stack reader asks of vmd_host about threads. */
os_thread *os_threads_find(os_threads *threads, uint64_t pthread, int own_id);
os_thread *os_threads_with_stack(os_threads *threads, uint64_t address);
bool os_thread_look_again(const target *process, os_thread *thread);

#endif
