#include "threads.h"

#include "adapter.h"
#include "cycles.h"
#include "exits.h"
#include "safepoint.h"

pthread_t vmj_threads_current;

void vmj_threads_move(void) {
    if (!vmj.thread)
        return;
    if (vmj_threads_current) {
        vms_thread_bind(vmj.thread, VMS_OS_THREAD_SELF);
    } else {
        if (vmj.features & VMS_RECORD_JIT)
            vmj_exits_start(); /* What is held back is the parent's to report. */
        vms_service_start(vmj.recording);
    }
    vmj_threads_current = pthread_self();
    vmj_cycles_restart_clock();
}

/* A child that only calls exec should leave no trace, so it waits for its first instruction. */
static void restart_in_child(void) {
    if (!vmj.thread || vmj_threads_current != pthread_self())
        return;
    vmj_threads_current = 0;
    vmj_safepoint_request(vmj_threads_follow);
}

static void watch_forks(void) { pthread_atfork(NULL, NULL, restart_in_child); }

void vmj_threads_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    vmj_threads_current = pthread_self();
}

void vmj_threads_stop(void) { vmj_safepoint_cancel(); }
