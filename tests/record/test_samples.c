#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "session.h"

static vms_location here;

static void sample_slowly(void *context, vms_thread *sampled, vms_duration elapsed) {
    (void)context;
    (void)elapsed;
    vms_sample(sampled, &here, 1, NULL);
    doze(10 * MS);
}

TEST_CASE(samples_that_outlast_the_interval_keep_their_weight) {
    here = (vms_location){script("work"), VMS_TIER_JIT, 12};
    host.on_tick = sample_slowly;
    start("record=samples");
    uint64_t wall_ns = burn(500 * MS);
    finish();
    assert_sampled_near(figure("work", "self_ns"), wall_ns, 15);
    assert_sampled_near(figure("work", "self_cpu_ns"), 500 * MS, 15);
    assert_sampled_in_range(figure("work", "samples"), 2, wall_ns / (10 * MS) + 20);
    assert_rows("select function, site_line from lines where site_line", "work|12");
    assert_rows("select tier, entries from tiers where function = 'work'", "jit|NULL");
}

TEST_CASE(a_limit_keeps_blocked_time_from_what_runs_next) {
    start("record=samples");
    vms_span_begin(thread, region("job"));
    uint64_t slept_ns = doze(50 * MS);
    vms_sample(thread, &(vms_location){script("next"), 0, 1}, 1, &(vms_duration){MS, 0});
    finish();
    assert_int_equal(figure("next", "self_ns"), MS);
    assert_int_equal(figure("job", "total_ns"), MS);
    assert_true(figure("(unsampled)", "self_ns") >= (int64_t)(slept_ns - MS));
}

TEST_CASE(with_calls_a_sample_adds_only_its_line) {
    start("record=calls,samples clock=exact");
    enter("work", 0);
    uint64_t slept_ns = doze(100 * MS);
    vms_sample(thread, &(vms_location){script("work"), VMS_TIER_INTERP, 7}, 1, NULL);
    vms_exit(thread, 0);
    finish();
    assert_sampled_in_range(figure("work", "self_ns"), slept_ns - MS, slept_ns * 3 / 2);
    assert_rows("select function, site_line, samples from lines", "work|7|1");
}

#if defined(__x86_64__)
/* dec rdi; jnz back; ret */
static const uint8_t countdown_code[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#elif defined(__aarch64__)
/* subs x0, x0, 1; b.ne back; ret */
static const uint32_t countdown_code[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif

static char *generate_code(void) {
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, countdown_code, sizeof countdown_code);
    __builtin___clear_cache(page, page + 4096);
    assert_int_equal(mprotect(page, 4096, PROT_READ | PROT_EXEC), 0);
    return page;
}

enum { INTERRUPTS = 40 };

static volatile sig_atomic_t interrupts;
static volatile uintptr_t running_code;

/* Reading the clock is where TSan delivers signals. A sample replaces one that the service thread
 * has yet to take, so each gets a moment for that. */
static void run_code(char *code) {
    uint64_t deadline = vms_now_ns() + 60000 * MS;
    running_code = (uintptr_t)code;
    for (interrupts = 0; interrupts < INTERRUPTS && vms_now_ns() < deadline;) {
        int before = interrupts;
        while (interrupts == before && vms_now_ns() < deadline)
            ((void (*)(uint64_t))code)(1000000);
        doze(3 * MS);
    }
}

static void sample_the_address(void *context, vms_thread *interrupted, uintptr_t address) {
    (void)context;
    interrupts += address - running_code < 4096;
    vms_sample_address(interrupted, address);
}

TEST_CASE(generated_code_is_sampled_as_it_is_added_moved_and_freed) {
    char *first = generate_code(), *second = generate_code();
    start("record=samples");
    assert_int_equal(vms_interrupts_start(thread, sample_the_address, NULL), VMS_OK);
    assert_true(vms_code_add((uintptr_t)first, 4096, script("moved"), VMS_TIER_JIT));
    run_code(first);
    assert_true(vms_code_move((uintptr_t)first, (uintptr_t)second));
    run_code(second);
    assert_true(vms_code_add((uintptr_t)first, 4096, script("successor"), VMS_TIER_JIT));
    run_code(first);
    vms_code_remove((uintptr_t)first);
    vms_code_remove((uintptr_t)second);
    run_code(first);
    finish();
    assert_sampled_in_range(figure("moved", "samples"), INTERRUPTS + 10, 2 * INTERRUPTS + 10);
    assert_sampled_in_range(figure("successor", "samples"), INTERRUPTS / 2, INTERRUPTS + 10);
    /* Interrupts outside the code, as in the clock, are unknown too. */
    assert_true(figure("(unknown)", "samples") >= INTERRUPTS / 2);
    assert_true(figure("moved", "self_cpu_ns") > INTERRUPTS * (int64_t)MS);
    munmap(first, 4096);
    munmap(second, 4096);
}

static volatile sig_atomic_t urgent_signals;

static void count_urgent_signal(int number) { urgent_signals += number == SIGURG; }

TEST_CASE(interrupts_cut_no_sleep_short_and_share_the_signal) {
    signal(SIGURG, count_urgent_signal);
    start("record=samples");
    assert_int_equal(vms_interrupts_start(thread, sample_the_address, NULL), VMS_OK);
    for (int i = 0; i < 100; i++) {
        burn(MS);
        assert_int_equal(nanosleep(&(struct timespec){0, 500000}, NULL), 0);
    }
    raise(SIGURG);
    finish();
    assert_int_equal(urgent_signals, 1);
    assert_true(figure("(unknown)", "samples") > 0);
}

static struct sigaction chained_action;
static volatile sig_atomic_t chained_signals;

static void count_and_chain(int number, siginfo_t *info, void *context) {
    if (++chained_signals < 10)
        chained_action.sa_sigaction(number, info, context);
}

TEST_CASE(each_handler_in_a_chain_sees_a_signal_once) {
    signal(SIGURG, count_urgent_signal);
    urgent_signals = 0;
    start("record=samples rate=1");
    assert_int_equal(vms_interrupts_start(thread, sample_the_address, NULL), VMS_OK);
    sigaction(SIGURG, &(struct sigaction){.sa_sigaction = count_and_chain, .sa_flags = SA_SIGINFO},
              &chained_action);
    assert_int_equal(vms_interrupts_start(thread, sample_the_address, NULL), VMS_OK);
    raise(SIGURG);
    assert_int_equal(chained_signals, 1);
    assert_int_equal(urgent_signals, 1);
}

TEST_CASE(no_rate_cuts_a_sleep_short) {
    start("record=samples rate=5000");
    assert_int_equal(vms_interrupts_start(thread, sample_the_address, NULL), VMS_OK);
    for (int i = 0; i < 100; i++) {
        burn(MS);
        assert_int_equal(nanosleep(&(struct timespec){0, 500000}, NULL), 0);
    }
    finish();
    assert_true(figure("(unknown)", "samples") > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(samples_that_outlast_the_interval_keep_their_weight),
        TEST(a_limit_keeps_blocked_time_from_what_runs_next),
        TEST(with_calls_a_sample_adds_only_its_line),
        TEST(generated_code_is_sampled_as_it_is_added_moved_and_freed),
        TEST(interrupts_cut_no_sleep_short_and_share_the_signal),
        TEST(each_handler_in_a_chain_sees_a_signal_once),
        TEST(no_rate_cuts_a_sleep_short),
    };
    return run_statistical_tests("samples", tests);
}
