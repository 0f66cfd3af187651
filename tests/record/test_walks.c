/* The recorder's sampler, on a stack that the tests set by hand. Each test runs on both routes. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../tools/refuse_perf.h"
#include "session.h"

enum { MOST_FRAMES = 3000 };

/* Innermost frame first. A thread publishes a whole stack at once. */
typedef struct test_stack {
    size_t depth;
    vms_state state;
    vms_location frames[MOST_FRAMES];
} test_stack;

typedef const test_stack *stack_slot;

static stack_slot main_stack;
static bool has_counters, defers;

static bool walk_stack(G_GNUC_UNUSED void *context, vms_thread *walked, vms_walk *walk) {
    stack_slot *slot = vms_thread_data(walked) ? vms_thread_data(walked) : &main_stack;
    const test_stack *stack = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    walk->is_deferred = defers;
    if (!stack || defers)
        return true;
    walk->depth = MIN(stack->depth, walk->capacity);
    walk->is_cut = walk->depth < stack->depth;
    walk->state = stack->state;
    memcpy(walk->frames, stack->frames, walk->depth * sizeof(vms_location));
    return true;
}

/* `function` at line 2, called from `caller_line` of "main". */
static const test_stack *stack_of(const char *function, uint32_t caller_line, vms_state state) {
    static test_stack stacks[8];
    static size_t next;
    test_stack *stack = &stacks[next++ % G_N_ELEMENTS(stacks)];
    stack->depth = 2;
    stack->state = state;
    stack->frames[0] = (vms_location){script(function), VMS_TIER_INTERP, 2};
    stack->frames[1] = (vms_location){script("main"), VMS_TIER_INTERP, caller_line};
    return stack;
}

static void be_at(stack_slot *slot, const test_stack *stack) {
    __atomic_store_n(slot, stack, __ATOMIC_RELEASE);
}

static void start_walking(const char *settings) {
    be_at(&main_stack, NULL);
    host.walk_stack = walk_stack;
    start(settings);
}

static int64_t line_figure(uint32_t line, const char *column) {
    g_autofree char *sql = g_strdup_printf(
        "select sum(%s) from lines where function = 'main' and site_line = %u", column, line);
    return number(sql);
}

TEST_CASE(short_bursts_of_work_get_the_cpu_time_and_sleeps_get_none) {
    const test_stack *work = stack_of("work", 10, 0), *nap = stack_of("nap", 11, 0);
    start_walking("record=samples");
    uint64_t slept_ns = 0;
    for (int i = 0; i < 600; i++) {
        be_at(&main_stack, work);
        burn(MS / 2);
        be_at(&main_stack, nap);
        uint64_t begin = vms_now_ns();
        assert_int_equal(nanosleep(&(struct timespec){0, 2 * MS}, NULL), 0);
        slept_ns += vms_now_ns() - begin;
    }
    finish();
    assert_sampled_in_range(figure("work", "self_cpu_ns"), 255 * MS, 400 * MS);
    assert_true(figure("nap", "self_cpu_ns") < figure("work", "self_cpu_ns") / 5);
    /* On a busy machine, some of that time was spent waiting for a core. */
    assert_sampled_in_range(figure("nap", "self_ns"), MIN(slept_ns, 1300 * MS) * 8 / 10,
                            slept_ns * 12 / 10);
    assert_int_equal(line_figure(10, "total_cpu_ns"), figure("work", "total_cpu_ns"));
    assert_int_equal(line_figure(11, "total_ns"), figure("nap", "total_ns"));
}

TEST_CASE(samples_come_as_often_as_the_kernel_allows) {
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    start_walking("record=samples");
    be_at(&main_stack, stack_of("work", 10, 0));
    burn(500 * MS);
    finish();
    assert_sampled_near(figure("work", "self_cpu_ns"), 500 * MS, 3);
    /* A thread that shares its core may be off it at most of the kernel's ticks. */
    int64_t ticks = 500 * MS / tick.tv_nsec;
    assert_sampled_in_range(figure("work", "samples"), has_counters ? 300 : ticks / 5,
                            has_counters ? 640 : ticks * 4 / 3);
}

static void read_zeros(int zeros, uint64_t cpu_ns) {
    static char buffer[256 << 10];
    for (uint64_t until = own_cpu_ns() + cpu_ns; own_cpu_ns() < until;)
        assert_true(syscall(SYS_read, zeros, buffer, sizeof buffer) > 0);
}

TEST_CASE(time_in_the_kernel_stays_with_the_call_that_spent_it) {
    const test_stack *work = stack_of("work", 10, 0), *reads = stack_of("reads", 11, 0);
    int zeros = open("/dev/zero", O_RDONLY);
    start_walking("record=samples");
    for (int i = 0; i < 700; i++) {
        be_at(&main_stack, work);
        burn(MS * 7 / 10);
        be_at(&main_stack, reads);
        read_zeros(zeros, MS * 7 / 10);
    }
    finish();
    close(zeros);
    /* ThreadSanitizer holds back a signal that comes in a bare system call. */
#ifndef __SANITIZE_THREAD__
    assert_sampled_near(figure("reads", "self_cpu_ns"), figure("main", "total_cpu_ns") / 2, 30);
#endif
}

static void *live_briefly(void *stack) {
    stack_slot own_stack = stack;
    vms_thread *own = vms_thread_begin(recording, "brief", 0, &own_stack);
    burn(2 * MS);
    vms_thread_end(own);
    return NULL;
}

TEST_CASE(threads_that_live_for_less_than_a_tick_keep_their_time) {
    const test_stack *job = stack_of("job", 10, 0);
    start_walking("record=samples");
    for (int i = 0; i < 200; i++) {
        pthread_t brief;
        pthread_create(&brief, NULL, live_briefly, (void *)job);
        pthread_join(brief, NULL);
    }
    finish();
    assert_sampled_in_range(figure("job", "self_cpu_ns"), 340 * MS, 520 * MS);
}

static int foreign_os_thread;

static void *burn_once_bound(void *barrier) {
    foreign_os_thread = gettid();
    sigset_t all;
    sigfillset(&all);
#ifndef __SANITIZE_THREAD__
    pthread_sigmask(SIG_BLOCK, &all, NULL);
#endif
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    burn(200 * MS);
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    return NULL;
}

static void *burn_unknown_to_the_vm(G_GNUC_UNUSED void *nothing) {
    burn(100 * MS);
    return NULL;
}

TEST_CASE(a_thread_is_sampled_for_another_and_unknown_threads_have_a_row) {
    stack_slot stack = stack_of("compiling", 10, 0);
    pthread_barrier_t barrier;
    pthread_t bound, unknown;
    pthread_barrier_init(&barrier, NULL, 2);
    start_walking("record=samples");
    pthread_create(&bound, NULL, burn_once_bound, &barrier);
    pthread_create(&unknown, NULL, burn_unknown_to_the_vm, NULL);
    pthread_barrier_wait(&barrier);
    vms_thread *compiler = vms_thread_begin(recording, "compiler", 0, &stack);
    vms_thread_bind(compiler, foreign_os_thread);
    vms_thread_mark_service(compiler);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    vms_thread_end(compiler);
    pthread_barrier_wait(&barrier);
    pthread_join(bound, NULL);
    pthread_join(unknown, NULL);
    finish();
    assert_sampled_near(figure("compiling", "self_cpu_ns"), 200 * MS, 5);
    assert_sampled_near(number("select sum(self_cpu_ns) from functions"),
                        number("select cpu_ns from processes"), 2);
    assert_int_equal(number("select count(*) from notes"), 0);
}

static uint32_t holder_id;

static uint32_t global_lock_holder(G_GNUC_UNUSED void *context) { return holder_id; }

static int64_t time_in_state(const char *state) {
    g_autofree char *sql = g_strdup_printf(
        "select sum(time_ns) from states where function = 'waits' and state = '%s'", state);
    return number(sql);
}

TEST_CASE(waits_have_the_state_that_the_vm_gives) {
    holder_id = 1;
    host.global_lock_holder = global_lock_holder;
    start_walking("record=samples");
    stack_slot stack = stack_of("waits", 10, VMS_STATE_GLOBAL_LOCK);
    vms_thread *waiter = vms_thread_begin(recording, "waiter", 0, &stack);
    uint64_t queued_ns = doze(200 * MS);
    vms_thread_waits(waiter, VMS_STATE_LOCK);
    uint64_t locked_ns = doze(300 * MS);
    vms_thread_end(waiter);
    finish();
    assert_sampled_near(time_in_state("global-lock"), queued_ns, 15);
    assert_sampled_near(time_in_state("lock"), locked_ns, 15);
}

TEST_CASE(a_deferred_sample_takes_the_stack_that_is_submitted_next) {
    const test_stack *first = stack_of("first", 10, 0), *second = stack_of("second", 11, 0);
    defers = true;
    start_walking("record=samples");
    burn(300 * MS);
    vms_stack_submit(thread, first->frames, first->depth);
    burn(150 * MS);
    vms_stack_submit(thread, second->frames, second->depth);
    finish();
    defers = false;
    assert_sampled_near(figure("first", "self_cpu_ns"), 300 * MS, 15);
    assert_sampled_near(figure("second", "self_cpu_ns"), 150 * MS, 25);
}

static bool can_name;

static bool name_when_able(G_GNUC_UNUSED void *context, G_GNUC_UNUSED vms_thread *named,
                           vms_naming *naming) {
    if (!__atomic_load_n(&can_name, __ATOMIC_RELAXED))
        return false;
    memcpy(naming->stack, naming->frames, naming->depth * sizeof(vms_location));
    naming->stack_depth = naming->depth;
    return true;
}

TEST_CASE(frames_that_cannot_be_named_yet_are_named_later) {
    host.name_stack = name_when_able;
    host.frame_size = sizeof(vms_location);
    can_name = false;
    start_walking("record=samples");
    vms_service_stop(recording); /* An update would give up on walks that have waited for long. */
    be_at(&main_stack, stack_of("early", 10, 0));
    burn(40 * MS);
    be_at(&main_stack, NULL);
    vms_samples_name(recording);
    __atomic_store_n(&can_name, true, __ATOMIC_RELAXED);
    vms_samples_name(recording);
    __atomic_store_n(&can_name, false, __ATOMIC_RELAXED);
    finish();
    assert_sampled_near(figure("early", "self_cpu_ns"), 40 * MS, 20);
}

TEST_CASE(a_deep_stack_is_whole_up_to_the_limit_and_marked_past_it) {
    static test_stack deep = {.depth = MOST_FRAMES};
    for (size_t i = 0; i < MOST_FRAMES; i++)
        deep.frames[i] = (vms_location){script(i ? "recurse" : "bottom"), VMS_TIER_INTERP, 2};
    start_walking("record=samples");
    be_at(&main_stack, &deep);
    burn(100 * MS);
    finish();
    assert_int_equal(number("select max(depth) from nodes"), MOST_FRAMES);
    assert_sampled_near(figure("bottom", "self_cpu_ns"), 100 * MS, 10);

    start_walking("record=samples max-depth=500");
    be_at(&main_stack, &deep);
    burn(50 * MS);
    finish();
    assert_sampled_near(figure("(truncated)", "total_cpu_ns"), 50 * MS, 20);
    assert_true(lost("outer frames of samples*") > 0);
}

TEST_CASE(with_calls_the_walk_gives_every_call_its_line) {
    start_walking("record=calls");
    enter("main", 1);
    enter("work", 2);
    be_at(&main_stack, stack_of("work", 10, 0));
    burn(200 * MS);
    be_at(&main_stack, stack_of("work", 11, 0));
    burn(100 * MS);
    finish();
    assert_string_equal(paths(), "main|1 main/work|1");
    assert_sampled_near(line_figure(10, "total_cpu_ns"), 200 * MS, 20);
    assert_sampled_near(line_figure(11, "total_cpu_ns"), 100 * MS, 35);
}

static void count_signal(G_GNUC_UNUSED int number) { holder_id++; }

TEST_CASE(the_program_sees_no_signal_and_no_descriptor) {
    holder_id = 0;
    int lowest = dup(0), moved = 0;
    close(lowest);
    start_walking("record=samples");
#ifndef __SANITIZE_THREAD__
    assert_ptr_equal(signal(SIGURG, count_signal), SIG_DFL);
#endif
    be_at(&main_stack, stack_of("work", 10, 0));
    for (uint64_t until = own_cpu_ns() + 100 * MS; own_cpu_ns() < until; doze(MS / 20))
        for (int i = 0; i < 200; i++) {
            int descriptor = dup(0);
            moved += descriptor != lowest;
            close(descriptor);
        }
    /* The saved user id is set through the signal that samples share with the C library. */
    assert_int_equal(setuid(getuid()), 0);
    finish();
    if (signal(SIGURG, SIG_DFL) == count_signal)
        assert_int_equal(holder_id, 0);
    assert_int_equal(moved, 0);
    assert_sampled_near(figure("work", "self_cpu_ns"), 100 * MS, 10);
}

TEST_CASE(a_forked_child_is_sampled_and_no_signal_survives_its_exec) {
    const test_stack *work = stack_of("in_child", 10, 0);
    start_walking("record=samples rate=5000");
    for (int i = 0; i < 5; i++) {
        pid_t child = fork();
        if (!child) {
            vms_service_start(recording);
            be_at(&main_stack, work);
            burn(40 * MS);
            vms_flush(recording);
            execl("/bin/sh", "sh", "-c", "exit 7", NULL);
        }
        int status;
        waitpid(child, &status, 0);
        assert_int_equal(status, 7 << 8);
    }
    finish();
    /* ThreadSanitizer holds back nearly every signal in the child of a process with threads. */
#ifndef __SANITIZE_THREAD__
    assert_sampled_near(figure("in_child", "self_cpu_ns"), 200 * MS, 15);
    assert_true(figure("in_child", "samples") >= 5);
#endif
}

TEST_CASE(memory_that_is_gone_is_refused_and_not_read) {
    int original = 42, copy = 0;
    assert_true(vms_read(&copy, &original, sizeof copy));
    assert_int_equal(copy, 42);
    assert_false(vms_read(&copy, (void *)64, sizeof copy));
}

static bool kernel_gives_counters(void) {
    g_autofree char *level = NULL;
    return prctl(PR_GET_SECCOMP) == 0 &&
           g_file_get_contents("/proc/sys/kernel/perf_event_paranoid", &level, NULL, NULL) &&
           (geteuid() == 0 || g_ascii_strtoll(level, NULL, 10) <= 2);
}

TEST_CASE(a_vm_may_choose_the_default_rate) {
    host.rate = 250;
    start_walking("record=samples");
    assert_int_equal(vms_setting_of(recording, VMS_SETTING_RATE), 250);
}

TEST_CASE(the_users_rate_overrides_the_vms) {
    host.rate = 250;
    start_walking("record=samples rate=500");
    assert_int_equal(vms_setting_of(recording, VMS_SETTING_RATE), 500);
}

enum { INLINED_FRAMES = 200 };

static bool name_with_inlined_frames(G_GNUC_UNUSED void *context, G_GNUC_UNUSED vms_thread *named,
                                     vms_naming *naming) {
    naming->stack_depth = naming->depth ? INLINED_FRAMES : 0;
    for (size_t i = 0; i < MIN(naming->stack_depth, naming->capacity); i++)
        naming->stack[i] = (vms_location){script(i ? "outer" : "inner"), VMS_TIER_JIT_INLINED, 1};
    if (naming->state == VMS_STATE_BLOCKED)
        naming->state = VMS_STATE_LOCK;
    return true;
}

TEST_CASE(naming_gets_room_for_inlined_frames_and_may_say_what_a_wait_is_for) {
    host.name_stack = name_with_inlined_frames;
    host.frame_size = sizeof(vms_location);
    start_walking("record=samples");
    be_at(&main_stack, stack_of("nap", 1, VMS_STATE_BLOCKED));
    doze(100 * MS);
    finish();
    assert_int_equal(number("select max(depth) from nodes"), INLINED_FRAMES);
    assert_rows("select distinct state from states where function = 'inner' and state != 'running'",
                "lock");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(short_bursts_of_work_get_the_cpu_time_and_sleeps_get_none),
        TEST(samples_come_as_often_as_the_kernel_allows),
        TEST(time_in_the_kernel_stays_with_the_call_that_spent_it),
        TEST(threads_that_live_for_less_than_a_tick_keep_their_time),
        TEST(a_thread_is_sampled_for_another_and_unknown_threads_have_a_row),
        TEST(waits_have_the_state_that_the_vm_gives),
        TEST(a_deferred_sample_takes_the_stack_that_is_submitted_next),
        TEST(frames_that_cannot_be_named_yet_are_named_later),
        TEST(naming_gets_room_for_inlined_frames_and_may_say_what_a_wait_is_for),
        TEST(a_vm_may_choose_the_default_rate),
        TEST(the_users_rate_overrides_the_vms),
        TEST(a_deep_stack_is_whole_up_to_the_limit_and_marked_past_it),
        TEST(with_calls_the_walk_gives_every_call_its_line),
        TEST(the_program_sees_no_signal_and_no_descriptor),
        TEST(a_forked_child_is_sampled_and_no_signal_survives_its_exec),
        TEST(memory_that_is_gone_is_refused_and_not_read),
    };
    has_counters = kernel_gives_counters();
    int failed = run_statistical_tests("as the kernel allows", tests);
    if (!has_counters) /* They have all run by ticks already. */
        return failed;
    has_counters = false;
    return failed + !refuse_perf() + run_statistical_tests("by ticks", tests);
}
