#include "record/sampling/interrupts.h"

#include <sched.h>
#include <string.h>

#include "base/error.h"
#include "os/errno_guard.h"
#include "os/signals.h"

enum { MOST_INTERRUPTED_THREADS = 1024, DEFAULT_INTERRUPT_RATE = 1000 };

/* A signal may still be on its way when its thread ends, so it names a slot that always exists. */
struct vms__interrupt {
    vms_thread *thread; /* Published last, and NULL in a free slot. */
    uint32_t handlers_running;
    pthread_t target;
    int os_thread;
    bool has_timer;
    timer_t timer;
    void (*handler)(void *context, vms_thread *thread, uintptr_t address);
    void *context;
};

static struct vms__interrupt interrupt_slots[MOST_INTERRUPTED_THREADS];

static bool claim_interrupt_signal(void *tag, uintptr_t address) {
    if ((uintptr_t)tag - (uintptr_t)interrupt_slots >= sizeof interrupt_slots)
        return false;
    struct vms__interrupt *slot = tag;
    __atomic_fetch_add(&slot->handlers_running, 1, __ATOMIC_SEQ_CST);
    vms_thread *thread = __atomic_load_n(&slot->thread, __ATOMIC_SEQ_CST);
    if (thread && pthread_equal(slot->target, pthread_self()) && VMS__PEEK(thread->timed) &&
        !(VMS__PEEK(thread->head.detour) & (VMS__MODE_PAUSED | VMS__MODE_STOPPED)))
        slot->handler(slot->context, thread, address);
    __atomic_fetch_sub(&slot->handlers_running, 1, __ATOMIC_SEQ_CST);
    return true;
}

void vms__interrupts_tick(vms_thread *thread) {
    if (!thread->interrupt->has_timer)
        vms__interrupt_send(thread->interrupt->os_thread, thread->interrupt);
}

void vms__interrupts_stop(vms_thread *thread) {
    struct vms__interrupt *slot = thread->interrupt;
    if (!slot)
        return;
    if (slot->has_timer)
        timer_delete(slot->timer);
    __atomic_store_n(&slot->thread, NULL, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&slot->handlers_running, __ATOMIC_SEQ_CST) &&
           !pthread_equal(slot->target, pthread_self()))
        sched_yield();
    thread->interrupt = NULL;
}

void vms__interrupts_check(vms_recording *recording) {
    bool interrupts = false;
    for (vms_thread *thread = recording->threads; thread; thread = thread->next)
        interrupts |= thread->interrupt != NULL;
    if (!interrupts || vms__interrupt_is_installed())
        return;
    for (vms_thread *thread = recording->threads; thread; thread = thread->next)
        vms__interrupts_stop(thread);
    vms_note(recording, VMS_RECORD_SAMPLES,
             "The program set its own handler for SIGURG, so sampling stopped there.");
}

void vms__interrupts_forget(void) {
    for (size_t i = 0; i < MOST_INTERRUPTED_THREADS; i++)
        if (interrupt_slots[i].thread)
            memset(&interrupt_slots[i], 0, sizeof interrupt_slots[i]);
}

static vms_status start_interrupts(vms_thread *thread,
                                   void (*handler)(void *, vms_thread *, uintptr_t),
                                   void *context) {
    vms__interrupts_stop(thread);
    struct vms__interrupt *slot = interrupt_slots;
    while (VMS__PEEK(slot->thread))
        if (++slot == interrupt_slots + MOST_INTERRUPTED_THREADS)
            return vms__fail(VMS_UNSUPPORTED, "at most %d threads can be interrupted",
                             MOST_INTERRUPTED_THREADS);
    uint64_t rate = thread->recording->options->rate;
    slot->target = pthread_self();
    slot->os_thread = vms__os_thread();
    slot->handler = handler;
    slot->context = context;
    slot->has_timer = rate <= VMS__KERNEL_TICK_RATE;
    uint64_t period = VMS__SECOND / (rate ? rate : DEFAULT_INTERRUPT_RATE);
    if (!vms__interrupt_install(claim_interrupt_signal) ||
        (slot->has_timer && !vms__cpu_timer_start(&slot->timer, period, slot)))
        return vms__fail(VMS_UNSUPPORTED, "cannot start a CPU timer: %s", strerror(errno));
    if (!slot->has_timer)
        vms_note(thread->recording, VMS_RECORD_SAMPLES,
                 "Above 250 a second, samples come from a signal that can cut a sleep or a "
                 "blocking system call short.");
    thread->interrupt = slot;
    VMS__PUBLISH(slot->thread, thread);
    return VMS_OK;
}

vms_status vms_interrupts_start(vms_thread *thread,
                                void (*handler)(void *context, vms_thread *thread,
                                                uintptr_t address),
                                void *context) {
    VMS__KEEP_ERRNO;
    if (!thread)
        return vms__recording_check(NULL);
    if (!handler)
        return vms__fail(VMS_INVALID, "interrupts need a handler");
    vms__thread_mode(thread);
    pthread_mutex_lock(&thread->recording->roster);
    vms_status status = VMS__PEEK(thread->head.detour) & VMS__MODE_STOPPED
                            ? vms__fail(VMS_STOPPED, "the recording has stopped")
                            : start_interrupts(thread, handler, context);
    pthread_mutex_unlock(&thread->recording->roster);
    return status;
}
