/* The state of regions and tasks. */
#ifndef VMSCOPE_RECORD_TASKS_STATE_H
#define VMSCOPE_RECORD_TASKS_STATE_H

#include <pthread.h>
#include <vmscope/map.h>
#include <vmscope/tasks.h>

#include "format/format.h"

enum { VMS__WAITS_PER_INSTANCE = 8, VMS__SLOWEST_INSTANCES = 5 };

/* Time spent awaiting at one place. It holds ids and not pointers, because the thread may end
 * first. */
typedef struct vms__await_sum {
    uint32_t thread;
    uint32_t node;
    uint32_t place;
    uint32_t count;
    uint64_t time_ns;
} vms__await_sum;

/* One run of a region. Threads, saved stacks and tasks share it. */
typedef struct vms__instance {
    uint32_t references;
    uint32_t serial; /* Never 0. */
    vms_fn region;
    uint32_t is_open; /* Whoever clears this records its end. */
    bool is_request;
    uint64_t stream; /* The stream that it began in. */
    uint64_t start_ns;
    /* Under the lock of tasks. Waits at further places are added to the last, which has no node. */
    uint32_t wait_count;
    vms__await_sum waits[VMS__WAITS_PER_INSTANCE];
} vms__instance;

/* What goes with a region's frame, on a thread or in a saved stack. */
typedef struct vms__open_region {
    vms__instance *instance; /* Holds a reference. NULL if there was no memory. */
    size_t frame;            /* Its index on the thread. */
    bool is_inherited;       /* It ends with the task that began it, and not with this frame. */
} vms__open_region;

/* Outermost first. All zero is empty. */
typedef struct vms__open_regions {
    vms__open_region *all;
    size_t count;
    size_t capacity;
} vms__open_regions;

typedef struct vms__slow_instance {
    vms__instance instance;
    uint64_t duration_ns;
    uint32_t thread;
    uint32_t node;
    bool is_written;
} vms__slow_instance;

typedef struct vms__slowest {
    vms__slow_instance instances[VMS__SLOWEST_INSTANCES];
} vms__slowest;

/* A turn so long that it held other tasks up. */
typedef struct vms__stall {
    uint32_t thread;
    vms_fn entry;
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t ready;
} vms__stall;

/* What has happened since the last update. All zero is empty. */
typedef struct vms__task_news {
    vms__await_sum *waits;
    size_t wait_count;
    size_t wait_capacity;
    vms__stall *stalls;
    size_t stall_count;
    size_t stall_capacity;
    vms__slow_instance *slow;
    size_t slow_count;
    size_t slow_capacity;
} vms__task_news;

/* `lock` guards all of this, and the waits of tasks. It comes after a thread's. */
typedef struct vms__tasks {
    pthread_mutex_t lock;
    uint64_t stream; /* Changes only before a stream's first probe. */
    vms_task *awaiting;
    vms_map wait_indices; /* For each place, its index in `news.waits` plus one. */
    vms_map slowest;      /* A vms__slowest for each region. */
    vms_map entries;      /* Under rotation: how many tasks have each entry function. */
    vms__task_news news;
} vms__tasks;

/* A thread's part. Owner only, but for `serials`. */
typedef struct vms__thread_tasks {
    vms_task *running;
    vms__open_regions regions;
    /* Of the innermost open instances, innermost first. The sampler reads them (relaxed). */
    uint32_t serials[VMS__SAMPLE_INSTANCES];
    bool has_loop; /* Some task has awaited on it. The writer reads it too (relaxed). */
    uint64_t last_turn_end_ns;
    /* The index of the last stall plus one, while the tasks that it held up take their turns. */
    size_t stall_index;
    uint64_t stall_end_ns;
} vms__thread_tasks;

#endif
