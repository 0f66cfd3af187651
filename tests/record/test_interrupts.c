/* An interrupt may land anywhere, and the program must not notice. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "session.h"

static vms_fn work;

/* As greedy as a real VM's. */
static bool walk_stack(G_GNUC_UNUSED void *context, G_GNUC_UNUSED vms_thread *walked,
                       vms_walk *walk) {
    volatile char scratch[1500];
    for (size_t i = 0; i < sizeof scratch; i++)
        scratch[i] = 0;
    *(vms_location *)walk->frames = (vms_location){.fn = work};
    walk->depth = 1;
    return true;
}

static void start_walking(void) {
    work = script("work");
    host.walk_stack = walk_stack;
    start("record=samples rate=10000");
}

TEST_CASE(no_wait_is_cut_short) {
    start_walking();
    int interrupted = 0;
    for (int i = 0; i < 1500; i++) {
        burn(MS / 20);
        interrupted += ppoll(NULL, 0, &(struct timespec){0, 20000}, NULL) != 0;
    }
    finish();
    assert_int_equal(interrupted, 0);
    assert_true(figure("work", "self_cpu_ns") > 0);
}

static void *work_and_vanish(void *unended) {
    *(vms_thread **)unended = vms_thread_begin(recording, "vanishes", 0, NULL);
    burn(20 * MS);
    return NULL;
}

TEST_CASE(a_thread_may_have_the_least_stack_and_end_without_a_word) {
    pthread_attr_t small;
    pthread_attr_init(&small);
#ifndef __SANITIZE_ADDRESS__
    pthread_attr_setstacksize(&small, (size_t)PTHREAD_STACK_MIN);
#endif
    start_walking();
    vms_thread *unended[4];
    for (size_t i = 0; i < G_N_ELEMENTS(unended); i++) {
        pthread_t worker;
        assert_int_equal(pthread_create(&worker, &small, work_and_vanish, &unended[i]), 0);
        pthread_join(worker, NULL);
    }
    doze(20 * MS);
    for (size_t i = 0; i < G_N_ELEMENTS(unended); i++)
        vms_thread_end(unended[i]);
    finish();
    assert_int_equal(number("select count(*) from threads where name = 'vanishes'"), 4);
    assert_true(figure("work", "self_cpu_ns") > 0);
}

TEST_CASE(a_thread_with_no_timer_to_be_had_is_still_sampled) {
    struct rlimit queue;
    getrlimit(RLIMIT_SIGPENDING, &queue);
    setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, queue.rlim_max});
    start_walking();
    burn(100 * MS);
    finish();
    setrlimit(RLIMIT_SIGPENDING, &queue);
    assert_true(figure("work", "self_cpu_ns") > 0);
    assert_int_equal(number("select count(*) from notes where text like '%not be interrupted%'"),
                     1);
}

static void ignore_interrupt(G_GNUC_UNUSED void *context, G_GNUC_UNUSED vms_thread *interrupted,
                             G_GNUC_UNUSED uintptr_t address) {}

/* A VM's own interrupts use SIGURG, which stays pending while it is blocked. */
static bool work_is_interrupted(void) {
    sigset_t urgent, pending;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    pthread_sigmask(SIG_BLOCK, &urgent, NULL);
    burn(25 * MS);
    sigpending(&pending);
    pthread_sigmask(SIG_UNBLOCK, &urgent, NULL);
    return sigismember(&pending, SIGURG);
}

static bool interrupts_come_to_be(bool wanted) {
    for (int tries = 0; tries < 400; tries++)
        if (work_is_interrupted() == wanted)
            return true;
    return false;
}

TEST_CASE(a_paused_recording_interrupts_no_thread) {
    start("record=samples paused=1");
    assert_int_equal(vms_interrupts_start(thread, ignore_interrupt, NULL), VMS_OK);
    assert_false(work_is_interrupted());
    for (int round = 0; round < 2; round++) {
        vms_resume(recording);
        assert_true(interrupts_come_to_be(true));
        vms_pause(recording);
        assert_true(interrupts_come_to_be(false));
    }
    finish();
}

/* The sanitizers' own handlers need more stack than this. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define HAS_PLAIN_HANDLERS

static char signal_memory[64 << 10];
static size_t used_by_the_kernel;

static void measure_signal_frame(G_GNUC_UNUSED int number) {
    used_by_the_kernel =
        (size_t)(signal_memory + sizeof signal_memory - (char *)__builtin_frame_address(0));
}

static bool use_signal_stack(size_t size) {
    memset(signal_memory, 'x', sizeof signal_memory);
    stack_t stack = {.ss_sp = signal_memory + sizeof signal_memory - size, .ss_size = size};
    return sigaltstack(&stack, NULL) == 0;
}

TEST_CASE(a_small_stack_for_signals_is_never_overrun) {
    assert_true(use_signal_stack(sizeof signal_memory));
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = measure_signal_frame, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    start_walking();
    for (size_t spare = 1024; spare <= 5120; spare += 512) {
        size_t size = used_by_the_kernel + spare;
        assert_true(use_signal_stack(size));
        burn(20 * MS);
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
        assert_true(strspn(signal_memory, "x") >= sizeof signal_memory - size);
    }
    finish();
    assert_true(lost("samples, for lack of*") > 0);
    assert_true(figure("work", "samples") > 0);
}

#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(no_wait_is_cut_short),
        TEST(a_thread_may_have_the_least_stack_and_end_without_a_word),
        TEST(a_thread_with_no_timer_to_be_had_is_still_sampled),
        TEST(a_paused_recording_interrupts_no_thread),
#ifdef HAS_PLAIN_HANDLERS
        TEST(a_small_stack_for_signals_is_never_overrun),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
