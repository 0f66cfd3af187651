/* The recorded threads: Java's, and those that the VM runs for itself. */
#ifndef VMH_THREADS_H
#define VMH_THREADS_H

#include <jvmti.h>
#include <vmscope/vmscope.h>

typedef struct event_buffer {
    void *items;
    size_t capacity;
} event_buffer;

typedef struct jvm_thread {
    vms_thread *recorded;
    uintptr_t java_thread; /* Its JavaThread, or 0. Stored (release) after the stack's bounds. */
    uintptr_t stack_low, stack_high;
    vms_fn phase; /* The phase that its samples show while it has no JavaThread. */
    bool is_main;
    bool runs_pauses; /* It is the VM thread, which does a part of each collection. */

    /* Owner only. */
    event_buffer frames, stack;
    uint64_t located_wait_ns; /* The start of the wait for a monitor that has been located. */
    vms_label awaited_lock;
} jvm_thread;

/* Begins the calling thread, if it is the one that is starting the VM. */
void threads_start(void);

/* Takes in the Java threads that exist, and those that start from now on. The VM must be live. */
void threads_go_live(JNIEnv *jni);

/* Brings the names of Java threads up to date. The VM announces no change of name. */
void threads_rename(JNIEnv *jni);

/* Ends every recorded thread. No callback may be running. */
void threads_stop(void);

void JNICALL threads_on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
void JNICALL threads_on_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);

/* The calling thread, which is begun if need be. NULL if it is ending, or is the profiler's. */
jvm_thread *threads_current(void);

bool threads_is_known(int os_thread);

/* Begins an OS thread if its name is that of one of the VM's own. */
void threads_offer(int os_thread, const char *name);

/* Ends each recorded thread whose OS thread has gone. */
void threads_reap(bool (*has_gone)(int os_thread));

/* True if the calling OS thread is that Java thread. Safe in signal handlers. */
bool threads_is_current(uintptr_t java_thread);

/* The phase "(jvm)": the VM's work that is neither collecting nor compiling. Safe in signal
 * handlers. */
vms_fn threads_vm_phase(void);

#endif
