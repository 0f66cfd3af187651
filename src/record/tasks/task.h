/* A task, and the keeping of its waits. */
#ifndef VMSCOPE_RECORD_TASKS_TASK_H
#define VMSCOPE_RECORD_TASKS_TASK_H

#include "record/thread.h"

struct vms_task {
    vms_recording *recording;
    vms_fn entry;
    uint32_t flags;
    bool is_entry_listed; /* It is counted in the `entries` of tasks. */

    /* Where the task was made, until it has been counted there. The node belongs to the creator's
     * thread. */
    uint32_t creator;
    uint64_t stream;
    vms__position origin;
    uint32_t origin_id_base; /* Tells whether the tree of `origin` is still the creator's. */

    /* These belong to the thread that runs it. Its regions stand still while it awaits. */
    vms_stack stack;
    vms_stack set_aside;
    vms__open_regions earlier_regions; /* Empty, but for its room, outside the end of a turn. */
    vms_task *resumer;
    bool is_running;
    bool is_apart; /* In this turn. */
    bool runs_loop;
    size_t floor; /* The index of the thread's frame that its turn stands on. */
    uint64_t turn_start_ns;
    uint64_t turn_end_ns;
    vms_location *await_stack;
    size_t await_depth;
    size_t await_capacity;

    /* Under the lock of tasks. */
    uint32_t references; /* The VM's, and one for each task that it has joined. */
    vms_task *next;
    vms_task **link;        /* NULL unless it is awaiting. */
    vms__await_sum wait;    /* Where it awaits. */
    vms__position position; /* The same as pointers. Only the thread of `wait` may follow them. */
    uint64_t since_ns;      /* Its wait has been counted up to here. */
    uint64_t wait_number;
    /* The task that waits for this one. It is valid only while that task is still in its wait with
     * this number. */
    vms_task *waiter;
    uint64_t waiters_wait_number;
    uint32_t awaiting_children;
    bool stands_on_waiter;
    /* A request that was begun for it in another task, with a reference. Also read without the lock
     * (relaxed), to see whether there is one. */
    vms__instance *given;
};

/* The floor of the running task's turn, or else the thread's. Owner only. */
vms__frame *vms__task_floor(vms_thread *thread);

/* These need the lock of tasks. */

/* The task's waiter if that is still waiting for it, or NULL. */
vms_task *vms__waiter_of(const vms_task *task);
void vms__wait_begin(vms_task *task, const vms_thread *thread, vms__position position,
                     bool stands_on_waiter, uint64_t now);
void vms__wait_end(vms_task *task, uint64_t now);

/* These take that lock. */

/* Renews the leased ids of the entry functions that tasks have. */
void vms__tasks_renew_entries(vms_recording *recording);

/* Counts every wait up to now, unless the recording is paused. */
void vms__waits_settle(vms_recording *recording);

/* Settles, and hands over what has happened since the last call. */
vms__task_news vms__tasks_take_news(vms_recording *recording);
void vms__task_news_free(vms__task_news *news);

/* For a new stream. Tasks that a forked child inherits await nothing until their next turn. */
void vms__tasks_begin(vms_recording *recording, uint64_t stream);
void vms__tasks_free(vms__tasks *tasks);

#endif
