#include "runners.h"

#include "roster.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_RUNNERS = 65536 };

/* Guards which runners are in use. They never move, so a stale pointer to one can still be read. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static vml_runner runners[MAX_RUNNERS];
static size_t runners_used;

static _Thread_local vml_runner *last_shared;
static pthread_key_t thread_end;

vml_runner *vml_runner_of(const vms_thread *thread) {
    uintptr_t offset = (uintptr_t)vms_thread_data(thread) - (uintptr_t)runners;
    return offset < sizeof runners ? &runners[offset / sizeof *runners] : NULL;
}

/* This function and the three after it need `lock`. */
static void end_runner(vml_runner *runner) {
    vms_thread_end(runner->thread);
    runner->thread = NULL;
    runner->identity = NULL;
    runner->stack_size = 0;
    runner->recording = NULL;
}

static vml_runner *find_shared(const vms_recording *recording, int os_thread) {
    for (vml_runner *runner = runners; runner < runners + runners_used; runner++)
        if (runner->recording == recording && runner->os_thread == os_thread && !runner->is_private)
            return runner;
    return NULL;
}

static vml_runner *begin_runner(vms_recording *recording, int os_thread, const char *name,
                                bool is_private) {
    vml_runner *runner = runners;
    while (runner < runners + runners_used && runner->recording)
        runner++;
    if (runner == runners + MAX_RUNNERS) {
        vms_loss(recording, "threads that ran Lua beyond 65,536 at once", 1);
        return NULL;
    }
    runners_used += runner == runners + runners_used;
    char numbered[32];
    snprintf(numbered, sizeof numbered, "thread %d", os_thread);
    name = name ? name : os_thread == getpid() ? "main" : numbered;
    runner->is_private = is_private;
    runner->os_thread = os_thread;
    runner->last_located = runner->misses = 0;
    runner->recording = recording;
    runner->thread = vms_thread_begin(recording, name, 0, runner);
    return runner;
}

/* The next thread may get the same identity, so no state may keep it. */
static void on_thread_end(void *unused) {
    (void)unused;
    vml_roster_begin_visit();
    size_t slot = 0;
    for (vml_state *state; (state = vml_roster_next(&slot));)
        atomic_compare_exchange_strong(&state->runs_on, &(const void *){vml_this_thread()}, NULL);
    vml_roster_end_visit();
    pthread_mutex_lock(&lock);
    for (vml_runner *runner = runners; runner < runners + runners_used; runner++)
        if (runner->identity == vml_this_thread() && !runner->is_private)
            end_runner(runner);
    pthread_mutex_unlock(&lock);
}

static void create_key(void) { pthread_key_create(&thread_end, on_thread_end); }

static void bind_here(vml_runner *runner) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    pthread_setspecific(thread_end, runners);
    pthread_attr_t attributes;
    void *start = NULL;
    size_t size = 0;
    if (!runner->is_private && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &start, &size);
        pthread_attr_destroy(&attributes);
    }
    runner->stack_start = (uintptr_t)start;
    runner->stack_size = size;
    runner->identity = vml_this_thread();
}

static vml_runner *shared_runner(vms_recording *recording, const char *name) {
    vml_runner *runner = last_shared;
    if (runner && runner->identity == vml_this_thread() && runner->recording == recording &&
        !runner->is_private)
        return runner;
    int os_thread = gettid();
    pthread_mutex_lock(&lock);
    runner = find_shared(recording, os_thread);
    runner = runner ? runner : begin_runner(recording, os_thread, name, false);
    pthread_mutex_unlock(&lock);
    if (runner)
        bind_here(runner);
    return last_shared = runner;
}

static void hand_to(vml_state *state, vml_runner *runner) {
    VML_STORE(state->runner, runner);
    state->thread = state->tasks.thread = runner ? runner->thread : NULL;
    state->marks.count = 0;
    VML_STORE(state->fast, NULL);
    VML_STORE(state->runs_on, vml_this_thread());
}

void vml_runners_add(vml_state *state, const char *name, bool is_private) {
    vml_runner *runner;
    if (is_private) {
        pthread_mutex_lock(&lock);
        runner = begin_runner(state->recording, gettid(), name, true);
        pthread_mutex_unlock(&lock);
        if (runner)
            bind_here(runner);
    } else {
        runner = shared_runner(state->recording, name);
    }
    state->has_private_runner = is_private;
    hand_to(state, runner);
}

void vml_runners_move(vml_state *state) {
    int saved_errno = errno;
    vml_runner *runner = VML_LOAD(state->runner);
    vms_blocks_mute();
    if (!runner) {
        VML_STORE(state->runs_on, vml_this_thread());
    } else if (state->has_private_runner) {
        bind_here(runner);
        vms_thread_bind(runner->thread, VMS_OS_THREAD_SELF);
        hand_to(state, runner);
    } else {
        hand_to(state, shared_runner(state->recording, NULL));
    }
    vms_blocks_unmute();
    errno = saved_errno;
}

void vml_runners_remove(vml_state *state) {
    pthread_mutex_lock(&lock);
    if (state->has_private_runner && VML_LOAD(state->runner))
        end_runner(VML_LOAD(state->runner));
    pthread_mutex_unlock(&lock);
    hand_to(state, NULL);
}

void vml_runners_watch(vms_recording *recording, int os_thread) {
    pthread_mutex_lock(&lock);
    vml_runner *runner =
        find_shared(recording, os_thread) ? NULL : begin_runner(recording, os_thread, NULL, false);
    if (runner)
        vms_thread_bind(runner->thread, os_thread);
    pthread_mutex_unlock(&lock);
}

void vml_runners_end_all(const vms_recording *recording) {
    pthread_mutex_lock(&lock);
    for (vml_runner *runner = runners; runner < runners + runners_used; runner++)
        if (runner->recording == recording)
            end_runner(runner);
    pthread_mutex_unlock(&lock);
}

void vml_runners_before_fork(void) { pthread_mutex_lock(&lock); }

/* A child's new threads may get the identities and stacks of those that it has lost. */
void vml_runners_after_fork(bool is_child) {
    for (vml_runner *runner = runners; is_child && runner < runners + runners_used; runner++) {
        bool survives = runner->identity == vml_this_thread();
        runner->os_thread = survives ? gettid() : 0;
        if (!survives) {
            runner->identity = NULL;
            runner->stack_size = 0;
        }
    }
    pthread_mutex_unlock(&lock);
}
