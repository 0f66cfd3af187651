/* A vms_thread for each of the interpreter's thread states. Needs the global lock throughout. */
#ifndef VMSCOPE_PYTHON_THREADS_H
#define VMSCOPE_PYTHON_THREADS_H

#include "text.h"
#include "thread_table.h"

typedef struct {
    const char *name; /* NULL if it has none. */
    uint32_t parent;
    bool from_python;
} thread_origin;

/* How the other parts of the adapter take part in each thread's life. */
typedef struct {
    /* It is called as own_work. `buffer` is for the name. */
    thread_origin (*origin_of)(const PyThreadState *state, char buffer[TEXT_SIZE]);
    void (*before_switch)(void); /* Another thread is about to report, or one is about to go. */
    void (*on_scan)(py_thread *thread, bool is_new);
    void (*after_last_frame)(py_thread *thread); /* It may be called twice. */
} thread_listener;

/* The listener must last as long as the process. */
void threads_init(const thread_listener *listener);

/* Needs the world stopped. */
void threads_uninstall(void);

/* Attaches the threads that have appeared since the last scan. From the first scan on, each thread
 * that comes to run Python is attached too. */
void threads_scan(void);

/* Asks the main thread for a scan. Needs no global lock. */
void threads_request_scan(void);

/* Attaches the calling thread, which is about to run its first frame. */
void threads_welcome(PyThreadState *state);

py_thread *threads_switch(PyThreadState *state, bool may_attach);

/* The calling thread, whose state is `state`; NULL if it is not being recorded. */
static inline py_thread *threads_current(PyThreadState *state) {
    return threads_is_running(state) ? threads_running.thread : threads_switch(state, true);
}

/* The same for places where Python objects cannot be made, so that no thread can be attached. */
static inline py_thread *threads_known(PyThreadState *state) {
    return threads_is_running(state) ? threads_running.thread : threads_switch(state, false);
}

/* Some thread that the caller may report as, or NULL. */
py_thread *threads_any(void);

void threads_end(py_thread *thread);

/* Sends the thread's events to its own tree, should the program's code cut into a calibration. */
static inline void threads_leave_calibration(py_thread *thread) {
    thread->target = thread->own;
    thread->role = ROLE_PROGRAM;
    thread->muted = false;
}

#endif
