/* Keeps the recorder on the OS thread that runs the state. A host may make a state on one thread
 * and run it on another, and a forked child starts without the recorder's threads. */
#ifndef VMJ_THREADS_H
#define VMJ_THREADS_H

#include <pthread.h>
#include <vmscope/base.h>

/* The thread that the state was last seen on, or 0 in a new child. */
extern pthread_t vmj_threads_current;

void vmj_threads_start(void);
void vmj_threads_stop(void);
void vmj_threads_move(void);

/* Call it wherever the VM has called the adapter. */
static inline void vmj_threads_follow(void) {
    if (VMS_UNLIKELY(vmj_threads_current != pthread_self()))
        vmj_threads_move();
}

#endif
