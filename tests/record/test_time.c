/* Times are compared with what the test itself measured, so a loaded machine changes nothing. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "session.h"

static void *sleep_in_a_call(void *slept_ns) {
    vms_thread *own = vms_thread_begin(recording, "sleeper", 0, NULL);
    vms_enter(own, script("sleep"), VMS_TIER_INTERP, 0);
    *(uint64_t *)slept_ns = doze(400 * MS);
    vms_thread_end(own);
    return NULL;
}

static void run_busy_and_sleeping(const char *settings, uint64_t *busy_ns, uint64_t *slept_ns) {
    start(settings);
    pthread_t sleeper;
    pthread_create(&sleeper, NULL, sleep_in_a_call, slept_ns);
    enter("busy", 0);
    *busy_ns = burn(400 * MS);
    vms_thread_end(thread);
    thread = NULL;
    pthread_join(sleeper, NULL);
    finish();
}

TEST_CASE(a_sleeping_thread_gains_wall_time_and_no_cpu_time) {
    uint64_t busy_ns, slept_ns;
    run_busy_and_sleeping("", &busy_ns, &slept_ns);
    assert_sampled_near(figure("sleep", "self_ns"), slept_ns, 10);
    assert_sampled_in_range(figure("sleep", "self_cpu_ns"), 0, 20 * MS);
    assert_sampled_near(figure("busy", "self_ns"), busy_ns, 10);
    assert_sampled_near(figure("busy", "self_cpu_ns"), 400 * MS, 10);
}

TEST_CASE(the_thread_option_times_one_thread) {
    uint64_t busy_ns, slept_ns;
    run_busy_and_sleeping("thread=sleep* clock=exact", &busy_ns, &slept_ns);
    assert_sampled_near(figure("sleep", "self_ns"), slept_ns, 10);
    assert_int_equal(figure("busy", "raw_self_ns"), 0);
}

TEST_CASE(the_exact_clock_times_calls_shorter_than_a_tick) {
    start("clock=exact rate=1");
    vms_fn brief = script("brief");
    uint64_t inner_ns = 0, outer_ns = 0;
    for (int i = 0; i < 100; i++) {
        uint64_t begin = vms_now_ns();
        vms_enter(thread, brief, VMS_TIER_INTERP, 0);
        inner_ns += burn(MS / 20);
        vms_exit(thread, 0);
        outer_ns += vms_now_ns() - begin;
        burn(MS / 5);
    }
    finish();
    assert_in_range(figure("brief", "raw_self_ns"), inner_ns * 99 / 100, outer_ns * 101 / 100);
}

TEST_CASE(the_exact_clock_tells_cpu_time_from_waiting_without_a_tick) {
    start("clock=exact");
    vms_service_stop(recording);
    vms_fn busy = script("busy"), idle = script("idle");
    uint64_t outer_cpu_ns = 0;
    for (int i = 0; i < 20; i++) {
        uint64_t begin = own_cpu_ns();
        vms_enter(thread, busy, VMS_TIER_INTERP, 0);
        burn(MS / 2);
        vms_exit(thread, 0);
        outer_cpu_ns += own_cpu_ns() - begin;
        vms_enter(thread, idle, VMS_TIER_INTERP, 0);
        doze(2 * MS);
        vms_exit(thread, 0);
    }
    finish();
    assert_in_range(figure("busy", "self_cpu_ns"), 8 * MS, outer_cpu_ns + 2 * MS);
    assert_true(figure("idle", "self_ns") > 39 * (int64_t)MS);
    assert_true(figure("idle", "self_cpu_ns") < figure("idle", "self_ns") / 4);
}

/* Keeps the recorder from taking any cost out of the times. */
static bool cannot_calibrate(G_GNUC_UNUSED void *context, G_GNUC_UNUSED vms_thread *probe,
                             G_GNUC_UNUSED vms_cost cost, G_GNUC_UNUSED uint32_t count) {
    return false;
}

TEST_CASE(the_exact_clock_gives_cpu_time_to_the_shortest_calls) {
    host.calibration_loop = cannot_calibrate;
    start("clock=exact");
    vms_service_stop(recording);
    for (int i = 0; i < 100; i++)
        call("tiny");
    finish();
    assert_in_range(figure("tiny", "self_cpu_ns"), 1, figure("tiny", "self_ns"));
}

TEST_CASE(nested_phases_leave_the_running_function) {
    static const char *const modes[] = {"record=calls", "record=samples"};
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        start(modes[i]);
        vms_location running = {script("running"), VMS_TIER_INTERP, 3};
        enter("running", 0);
        vms_locate(thread, &running, 1);
        vms_span_begin(thread, VMS_FN_GC);
        vms_span_begin(thread, phase("mark"));
        uint64_t mark_ns = doze(300 * MS);
        vms_span_end(thread, phase("mark"));
        vms_span_begin(thread, phase("sweep"));
        uint64_t sweep_ns = doze(200 * MS);
        vms_span_end(thread, phase("sweep"));
        vms_span_end(thread, VMS_FN_GC);
        vms_sample(thread, &running, 1, NULL);
        finish();
        assert_rows("select name, parent, count from phases where name != '(profiler)'"
                    " and name != '(unsampled)' order by 1",
                    "(gc)|NULL|1 mark|(gc)|1 sweep|(gc)|1");
        assert_sampled_near(figure("mark", "self_ns"), mark_ns, 15);
        assert_sampled_near(figure("(gc)", "total_ns"), mark_ns + sweep_ns, 15);
        assert_sampled_near(figure("running", "total_ns"), mark_ns + sweep_ns, 15);
        assert_true(figure("running", "self_ns") < (int64_t)sweep_ns / 4);
    }
}

static pthread_mutex_t contended = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t about_to_wait;

static void *wait_for_the_lock(void *waited_ns) {
    vms_thread *own = vms_thread_begin(recording, "waiter", 0, NULL);
    vms_enter(own, script("update"), VMS_TIER_INTERP, 0);
    uint64_t begin = vms_now_ns();
    pthread_barrier_wait(&about_to_wait);
    pthread_mutex_lock(&contended);
    *(uint64_t *)waited_ns = vms_now_ns() - begin;
    vms_lock_wait(own, vms_label_intern("cache"), *(uint64_t *)waited_ns);
    pthread_mutex_unlock(&contended);
    vms_thread_end(own);
    return NULL;
}

TEST_CASE(lock_waits_belong_to_their_call_path_and_lock) {
    start("record=locks");
    pthread_t waiters[2];
    uint64_t waited_ns[2];
    pthread_barrier_init(&about_to_wait, NULL, 3);
    pthread_mutex_lock(&contended);
    for (int i = 0; i < 2; i++)
        pthread_create(&waiters[i], NULL, wait_for_the_lock, &waited_ns[i]);
    pthread_barrier_wait(&about_to_wait);
    doze(100 * MS);
    pthread_mutex_unlock(&contended);
    for (int i = 0; i < 2; i++)
        pthread_join(waiters[i], NULL);
    finish();
    assert_rows("select function, lock, sum(waits) from locks group by 1, 2", "update|cache|2");
    assert_int_equal(number("select sum(wait_ns) from locks"), waited_ns[0] + waited_ns[1]);
    assert_true(waited_ns[0] >= 100 * MS);
}

enum { HOOK_NS = 2000 };

static void costly_call(vms_thread *target, vms_fn fn) {
    vms_enter(target, fn, VMS_TIER_INTERP, 0);
    for (uint64_t until = vms_now_ns() + HOOK_NS; target && vms_now_ns() < until;)
        continue;
    vms_exit(target, 0);
}

static bool costly_loop(void *context, vms_thread *probe, vms_cost cost, uint32_t count) {
    (void)context;
    while (cost == VMS_COST_SCRIPT_CALL && count--)
        costly_call(probe, VMS_FN_UNKNOWN);
    return cost == VMS_COST_SCRIPT_CALL;
}

TEST_CASE(the_measured_cost_of_hooks_moves_to_the_profiler) {
    host.calibration_loop = costly_loop;
    start("");
    vms_fn tiny = script("tiny");
    enter("caller", 0);
    for (int i = 0; i < 200000; i++) {
        if (vms_calibration_due(thread))
            vms_calibrate(thread);
        costly_call(thread, tiny);
    }
    finish();
    assert_string_equal(paths(), "caller|1 caller/tiny|200000");
    assert_true(figure("tiny", "raw_self_ns") > 200000LL * HOOK_NS / 2);
    assert_true(figure("caller", "total_cpu_ns") < 200000LL * HOOK_NS / 3);
    assert_true(figure("(profiler)", "self_cpu_ns") > 200000LL * HOOK_NS * 2 / 3);
}

static void hold_up_the_thread(int signal_number) {
    (void)signal_number;
    poll(NULL, 0, 3);
}

/* The handler stands for the scheduler, which can stop a probe just after it has read the clock. */
TEST_CASE(time_that_passes_inside_a_probe_is_charged_once) {
    vms_fn fn = script("short");
    uint64_t begin = vms_now_ns();
    start("clock=exact");
    signal(SIGALRM, hold_up_the_thread);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 4000}, {0, 4000}}, NULL);
    for (uint64_t until = own_cpu_ns() + 60 * MS; own_cpu_ns() < until;)
        for (int i = 0; i < 1000; i++) {
            vms_enter(thread, fn, VMS_TIER_INTERP, 0);
            vms_exit(thread, 0);
        }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    vms_thread_end(g_steal_pointer(&thread));
    uint64_t passed_ns = vms_now_ns() - begin;
    finish();
    assert_in_range(number("select sum(raw_self_ns) from nodes"), 59 * MS, passed_ns + MS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_sleeping_thread_gains_wall_time_and_no_cpu_time),
        TEST(the_thread_option_times_one_thread),
        TEST(the_exact_clock_times_calls_shorter_than_a_tick),
        TEST(the_exact_clock_tells_cpu_time_from_waiting_without_a_tick),
        TEST(the_exact_clock_gives_cpu_time_to_the_shortest_calls),
        TEST(nested_phases_leave_the_running_function),
        TEST(lock_waits_belong_to_their_call_path_and_lock),
        TEST(the_measured_cost_of_hooks_moves_to_the_profiler),
        TEST(time_that_passes_inside_a_probe_is_charged_once),
    };
    return run_statistical_tests("time", tests);
}
