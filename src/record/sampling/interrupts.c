#include "record/sampling/interrupts.h"

#include <string.h>

#include "base/error.h"
#include "os/cpu_timers.h"
#include "os/errno_guard.h"
#include "os/private_descriptors.h"
#include "os/signals.h"

enum {
    MOST_INTERRUPTED_THREADS = 32768,
    MOST_COUNTERS = 256,
    EVERY_TICK_NS = 50000,
    /* The first counter takes milliseconds to open, which the end of a short run would wait for. */
    YOUNGEST_COUNTED_RECORDING_NS = 20 * VMS__MILLISECOND,
    /* Together they take about two seconds. Looks are counted, because a time limit would run out
     * in a process that was suspended. */
    MOST_LOOKS_AT_A_HANDLER = 20000,
    LEAST_STACK_FOR_A_WALK = 3072
};

/* A signal may still be on its way when its thread ends. So it refers to one of these slots, which
 * always exist, and not to the thread. */
struct vms__interrupt {
    uint32_t is_taken;
    uint32_t handlers_running;
    vms_thread *thread; /* Published last. */
    int os_thread;      /* 0 in a free slot. */
    int signal;
    timer_t timer;
    bool timer_runs; /* Under the thread's lock. */
    uint64_t timer_weight_ns;
    vms__interrupt_handler *handler;
    void (*host_handler)(void *context, vms_thread *thread, uintptr_t address);
    void *context;
    uint32_t wants_counter;
    uint32_t has_counter;
    uint64_t kernel_ns; /* The handler's last reading, plus one; or 0. */
};

static vms__interrupt interrupt_slots[MOST_INTERRUPTED_THREADS];
static uint32_t slots_ever_taken;

/* By descriptor. The service thread writes them, and handlers read the first field. */
static struct cpu_counter {
    vms__interrupt *slot;
    int os_thread;
} cpu_counters[MOST_COUNTERS];
static uint32_t open_counters, some_slot_wants_a_counter;
static uint64_t counter_period_ns;
static bool counters_refused;

/* The CPU time that a signal of the timer stands for. It is 0 if the thread has a CPU counter and
 * was not in the kernel. */
static uint64_t weight_of_tick(vms__interrupt *slot) {
    uint64_t before = VMS__PEEK(slot->kernel_ns);
    uint64_t now = VMS__PEEK(slot->has_counter) ? vms__thread_kernel_ns(slot->os_thread) + 1 : 0;
    VMS__POKE(slot->kernel_ns, now);
    if (!now)
        return slot->timer_weight_ns;
    return before ? vms__since(before, now) : 0;
}

/* A program's stack for signals may be tiny, and nothing guards the memory below it. */
static bool is_short_of_stack(const ucontext_t *registers) {
    uintptr_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)registers->uc_stack.ss_sp;
    return room < registers->uc_stack.ss_size && room < LEAST_STACK_FOR_A_WALK;
}

static void run_handler(vms__interrupt *slot, vms_thread *thread, bool is_tick,
                        const ucontext_t *registers) {
    uint64_t cpu_ns = is_tick ? weight_of_tick(slot) : VMS__PEEK(counter_period_ns);
    if (!cpu_ns || !VMS__PEEK(thread->timed) ||
        (VMS__PEEK(thread->head.detour) & (VMS__MODE_PAUSED | VMS__MODE_STOPPED)))
        return;
    if (is_short_of_stack(registers))
        vms__thread_lose(thread, VMS__LOSS_SAMPLES, 1);
    else if (slot->handler)
        slot->handler(thread, registers, cpu_ns);
    else
        slot->host_handler(slot->context, thread, vms__interrupted_address(registers));
}

static bool claim_interrupt_signal(const siginfo_t *info, const ucontext_t *registers) {
    bool is_tick = info->si_code == SI_TIMER;
    vms__interrupt *slot = NULL;
    if (is_tick)
        slot = info->si_value.sival_ptr;
    else if (info->si_code == POLL_IN && (unsigned)info->si_fd < MOST_COUNTERS)
        slot = VMS__ACQUIRE(cpu_counters[info->si_fd].slot);
    if (!slot || (uintptr_t)slot - (uintptr_t)interrupt_slots >= sizeof interrupt_slots)
        return false;
    __atomic_fetch_add(&slot->handlers_running, 1, __ATOMIC_SEQ_CST);
    vms_thread *thread = __atomic_load_n(&slot->thread, __ATOMIC_SEQ_CST);
    if (thread && VMS__PEEK(slot->os_thread) == vms__os_thread())
        run_handler(slot, thread, is_tick, registers);
    __atomic_fetch_sub(&slot->handlers_running, 1, __ATOMIC_SEQ_CST);
    return true;
}

void vms__interrupts_prepare(vms_recording *recording) {
    int signal = vms__private_signal_install(claim_interrupt_signal);
    VMS__POKE(recording->sampler.signal,
              signal ? signal : vms__shared_signal_install(claim_interrupt_signal));
}

static vms__interrupt *take_slot(void) {
    for (uint32_t i = 0; i < MOST_INTERRUPTED_THREADS; i++) {
        vms__interrupt *slot = &interrupt_slots[i];
        if (VMS__PEEK(slot->is_taken) || __atomic_exchange_n(&slot->is_taken, 1, __ATOMIC_ACQUIRE))
            continue;
        for (uint32_t taken = VMS__PEEK(slots_ever_taken); taken <= i;)
            __atomic_compare_exchange_n(&slots_ever_taken, &taken, i + 1, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED);
        return slot;
    }
    errno = EAGAIN;
    return NULL;
}

/* A timer that is to fire at every tick must be due at each, also in a thread that has run for only
 * a moment since the last. Otherwise the start of each burst of work would be passed over. */
static void run_timer(vms__interrupt *slot, const vms__sampler *sampler, bool runs) {
    if (!slot || slot->timer_runs == runs)
        return;
    slot->timer_runs = runs;
    /* The first tick after a pause must not stand for the kernel's time during it. */
    VMS__POKE(slot->kernel_ns, 0);
    if (!runs)
        vms__cpu_timer_set(slot->timer, 0, 0);
    else if (sampler->period_ns <= sampler->kernel_tick_ns)
        vms__cpu_timer_set(slot->timer, 1, EVERY_TICK_NS);
    else
        vms__cpu_timer_set(slot->timer, 1 + vms__scatter(vms_now_ns()) % sampler->period_ns,
                           sampler->period_ns);
}

void vms__interrupts_run(vms_thread *thread, bool runs) {
    run_timer(thread->sampler.interrupt, &thread->recording->sampler, runs);
    run_timer(thread->host_interrupt, &thread->recording->sampler, runs);
}

static vms__interrupt *arm_slot(vms__interrupt *slot, vms_thread *thread, int os_thread,
                                int signal) {
    const vms__sampler *sampler = &thread->recording->sampler;
    slot->signal = signal;
    slot->timer_weight_ns = vms__max(sampler->kernel_tick_ns, sampler->period_ns);
    slot->timer_runs = false;
    if (!vms__cpu_timer_create(&slot->timer, os_thread, signal, slot)) {
        VMS__PUBLISH(slot->is_taken, 0);
        return NULL;
    }
    run_timer(slot, sampler, !(VMS__PEEK(thread->head.detour) & VMS__MODE_PAUSED));
    VMS__POKE(slot->os_thread, os_thread);
    VMS__PUBLISH(slot->thread, thread);
    return slot;
}

void vms__interrupt_start(vms_thread *thread, vms__interrupt_handler *handler) {
    VMS__KEEP_ERRNO;
    int signal = VMS__PEEK(thread->recording->sampler.signal);
    vms__interrupt *slot = signal && thread->os_thread > 0 ? take_slot() : NULL;
    if (!slot)
        return;
    slot->handler = handler;
    thread->sampler.interrupt = arm_slot(slot, thread, thread->os_thread, signal);
}

void vms__interrupt_stop(vms__interrupt **interrupt) {
    VMS__KEEP_ERRNO;
    vms__interrupt *slot = *interrupt;
    if (!slot)
        return;
    *interrupt = NULL;
    timer_delete(slot->timer);
    VMS__POKE(slot->wants_counter, 0);
    __atomic_store_n(&slot->thread, NULL, __ATOMIC_SEQ_CST);
    /* A handler that faulted may have been left by longjmp. Its slot is then never used again. */
    for (int looks = 0; __atomic_load_n(&slot->handlers_running, __ATOMIC_SEQ_CST); looks++) {
        if (slot->os_thread == vms__os_thread() || looks == MOST_LOOKS_AT_A_HANDLER)
            return;
        nanosleep(&(struct timespec){0, EVERY_TICK_NS}, NULL);
    }
    VMS__POKE(slot->os_thread, 0);
    VMS__POKE(slot->has_counter, 0);
    VMS__PUBLISH(slot->is_taken, 0);
}

void vms__interrupts_stop(vms_thread *thread) {
    pthread_mutex_lock(&thread->lock);
    vms__interrupt_stop(&thread->sampler.interrupt);
    vms__interrupt_stop(&thread->host_interrupt);
    pthread_mutex_unlock(&thread->lock);
}

void vms__interrupt_want_counter(vms_thread *thread, bool wanted) {
    vms__interrupt *slot = thread->sampler.interrupt;
    if (!slot)
        return;
    VMS__POKE(slot->wants_counter, wanted);
    some_slot_wants_a_counter |= wanted && !VMS__PEEK(slot->has_counter);
}

/* The entry keeps its slot, so that a signal which is still on its way is recognised as ours. */
static void close_counter(int descriptor) {
    struct cpu_counter *counter = &cpu_counters[descriptor];
    vms__private_close(descriptor);
    VMS__POKE(counter->slot->has_counter, 0);
    counter->os_thread = 0;
    open_counters--;
}

static void open_counter(vms__interrupt *slot, int signal) {
    int os_thread = VMS__PEEK(slot->os_thread);
    int descriptor = os_thread ? vms__cpu_counter_open(os_thread, signal, counter_period_ns) : -1;
    if (descriptor >= MOST_COUNTERS)
        vms__private_close(descriptor);
    if (descriptor < 0 || descriptor >= MOST_COUNTERS) {
        counters_refused = os_thread && (descriptor >= 0 || errno != ESRCH);
        return;
    }
    cpu_counters[descriptor].os_thread = os_thread;
    VMS__PUBLISH(cpu_counters[descriptor].slot, slot);
    VMS__POKE(slot->has_counter, 1);
    open_counters++;
}

static bool is_still_wanted(const struct cpu_counter *counter) {
    const vms__interrupt *slot = counter->slot;
    return VMS__PEEK(slot->wants_counter) && VMS__PEEK(slot->has_counter) &&
           VMS__PEEK(slot->os_thread) == counter->os_thread;
}

void vms__counters_tend(const vms_recording *recording) {
    const vms__sampler *sampler = &recording->sampler;
    for (uint32_t descriptor = 0, left = open_counters; left; descriptor++) {
        if (!cpu_counters[descriptor].os_thread)
            continue;
        left--;
        if (!is_still_wanted(&cpu_counters[descriptor])) {
            close_counter((int)descriptor);
            counters_refused = false;
        }
    }
    if (!some_slot_wants_a_counter || sampler->period_ns >= sampler->kernel_tick_ns ||
        vms_now_ns() - recording->start_ns < YOUNGEST_COUNTED_RECORDING_NS)
        return;
    some_slot_wants_a_counter = false;
    /* A round period could fall into step with the kernel's tick, or with the program. */
    VMS__POKE(counter_period_ns, sampler->period_ns - sampler->period_ns / 331);
    for (uint32_t i = 0; i < VMS__PEEK(slots_ever_taken) && !counters_refused; i++)
        if (VMS__PEEK(interrupt_slots[i].wants_counter) &&
            !VMS__PEEK(interrupt_slots[i].has_counter))
            open_counter(&interrupt_slots[i], VMS__PEEK(sampler->signal));
}

void vms__counters_close(void) {
    for (int descriptor = 0; open_counters; descriptor++)
        if (cpu_counters[descriptor].os_thread)
            close_counter(descriptor);
    counters_refused = false;
}

void vms__interrupts_pause(vms_recording *recording) {
    vms__counters_close();
    pthread_mutex_lock(&recording->roster);
    for (vms_thread *thread = recording->threads; thread && vms_is_paused(recording);
         thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        vms__interrupts_run(thread, false);
        pthread_mutex_unlock(&thread->lock);
    }
    pthread_mutex_unlock(&recording->roster);
}

static bool stop_if_shared(vms__interrupt **interrupt) {
    if (!*interrupt || (*interrupt)->signal != SIGURG || vms__shared_signal_is_installed())
        return false;
    vms__interrupt_stop(interrupt);
    return true;
}

void vms__interrupts_check(vms_recording *recording) {
    bool stopped = false;
    for (vms_thread *thread = recording->threads; thread; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        stopped |= stop_if_shared(&thread->host_interrupt);
        stop_if_shared(&thread->sampler.interrupt);
        pthread_mutex_unlock(&thread->lock);
    }
    if (VMS__PEEK(recording->sampler.signal) == SIGURG && !vms__shared_signal_is_installed())
        VMS__POKE(recording->sampler.signal, 0);
    if (stopped)
        vms_note(recording, VMS_RECORD_SAMPLES,
                 "The program set its own handler for SIGURG, so sampling stopped there.");
}

void vms__interrupts_forget(void) {
    memset(interrupt_slots, 0, slots_ever_taken * sizeof *interrupt_slots);
    memset(cpu_counters, 0, sizeof cpu_counters);
    slots_ever_taken = open_counters = 0;
    counters_refused = false;
}

static vms_status start_host_interrupts(vms_thread *thread,
                                        void (*handler)(void *, vms_thread *, uintptr_t),
                                        void *context) {
    vms__interrupt_stop(&thread->host_interrupt);
    int signal = vms__shared_signal_install(claim_interrupt_signal);
    vms__interrupt *slot = signal ? take_slot() : NULL;
    if (slot) {
        slot->handler = NULL;
        slot->host_handler = handler;
        slot->context = context;
        thread->host_interrupt = arm_slot(slot, thread, vms__os_thread(), signal);
    }
    return thread->host_interrupt
               ? VMS_OK
               : vms__fail(VMS_UNSUPPORTED, "cannot start a CPU timer: %s", strerror(errno));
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
    pthread_mutex_lock(&thread->lock);
    vms_status status = VMS__PEEK(thread->head.detour) & VMS__MODE_STOPPED
                            ? vms__fail(VMS_STOPPED, "the recording has stopped")
                            : start_host_interrupts(thread, handler, context);
    pthread_mutex_unlock(&thread->lock);
    pthread_mutex_unlock(&thread->recording->roster);
    return status;
}
