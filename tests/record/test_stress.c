#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "session.h"

enum { THREADS = 64, CALLS = 200, PROCESSES = 32 };

/* A fork copies a sanitizer's large tables too. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { FORKS = 200 };
#else
enum { FORKS = 1000 };
#endif

static int quit;
static vms_fn outer, inner;

static void work(vms_thread *own, int calls) {
    vms_enter(own, outer, VMS_TIER_INTERP, 0);
    for (int i = 0; i < calls; i++) {
        uintptr_t address = (uintptr_t)own + (uintptr_t)i;
        vms_enter(own, inner, VMS_TIER_INTERP, 0);
        vms_alloc(own, address, 16, VMS_LABEL_WORDS, 1, 0);
        vms_free(own, address, 0, VMS_FREED_DIRECTLY);
        vms_exit(own, 0);
    }
    vms_exit(own, 0);
}

static void sample_in_tick(void *context, vms_thread *sampled, vms_duration elapsed) {
    (void)context;
    vms_sample(sampled, &(vms_location){outer, VMS_TIER_INTERP, 1}, 1, &elapsed);
}

static void prepare(void) {
    outer = script("outer");
    inner = script("inner");
    host.on_tick = sample_in_tick;
    quit = false;
}

/* Counts the threads whose whole life fell inside one recording, and those that saw it stop. */
static int whole_lives, cut_lives;

static void *come_and_go(void *unused) {
    while (!__atomic_load_n(&quit, __ATOMIC_RELAXED)) {
        vms_recording *active = vms_active();
        vms_thread *own = vms_thread_begin(active, "worker", 0, NULL);
        vms_span_begin(own, VMS_FN_COMPILE);
        vms_span_end(own, VMS_FN_COMPILE);
        work(own, CALLS);
        vms_thread_end(own);
        if (own)
            __atomic_fetch_add(vms_resume(active) == VMS_STOPPED ? &cut_lives : &whole_lives, 1,
                               __ATOMIC_RELAXED);
        vms_release(active);
        doze(10 * MS);
    }
    return unused;
}

static void stop_all(pthread_t *threads, int count) {
    __atomic_store_n(&quit, true, __ATOMIC_RELAXED);
    while (count--)
        pthread_join(threads[count], NULL);
}

TEST_CASE(threads_come_and_go_while_recordings_start_and_stop) {
    static const char *const modes[] = {"record=calls,samples,live", "record=trace,live",
                                        "record=samples,live"};
    prepare();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, come_and_go, NULL);
    for (size_t round = 0; round < 30; round++) {
        g_autofree char *settings = g_strconcat("append=1 flush=0.01 ", modes[round % 3], NULL);
        start(settings);
        doze(20 * MS);
        vms_thread_end(g_steal_pointer(&thread));
        assert_int_equal(vms_stop(recording), VMS_OK);
        vms_release(g_steal_pointer(&recording));
    }
    stop_all(threads, THREADS);
    load();
    assert_true(whole_lives > 0);
    assert_in_range(number("select sum(count) from allocations"), whole_lives * CALLS,
                    (whole_lives + cut_lives) * CALLS);
    assert_rows("select * from losses", "");
}

static void *work_once(void *unused) {
    vms_thread *own = vms_thread_begin(recording, "worker", 0, NULL);
    work(own, 10 * CALLS);
    vms_thread_end(own);
    return unused;
}

TEST_CASE(counts_are_exact_over_64_threads) {
    prepare();
    start("record=calls,samples,live flush=0.002");
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work_once, NULL);
    stop_all(threads, THREADS);
    finish();
    assert_string_equal(paths(), "outer|64 outer/inner|128000");
    assert_int_equal(number("select sum(count) from frees"), 128000);
}

static int background_rounds;

static void *work_until_told(void *own) {
    vms_thread_bind(own, VMS_OS_THREAD_SELF);
    do {
        work(own, 20);
        __atomic_fetch_add(&background_rounds, 1, __ATOMIC_RELAXED);
        doze(MS / 10);
    } while (!__atomic_load_n(&quit, __ATOMIC_RELAXED));
    return NULL;
}

static void reap(int children) {
    for (int status; children--;) {
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
}

static pid_t fork_with_threads(void) {
#ifdef __SANITIZE_ADDRESS__
    /* ASan does not hold its allocator's locks across fork, and the service thread allocates. */
    vms_service_stop(recording);
    pid_t child = fork();
    if (child)
        vms_service_start(recording);
#else
    pid_t child = fork();
#endif
    if (child)
        return child;
    alarm(60);
    avoid_parents_stacks();
    return 0;
}

TEST_CASE(a_thousand_forks_from_a_threaded_program_count_nothing_twice) {
    prepare();
    start("record=live flush=0.005");
    vms_fn in_child = script("in_child");
    pthread_t threads[3];
    vms_thread *others[3];
    for (int i = 0; i < 3; i++) {
        others[i] = vms_thread_begin(recording, "background", 0, NULL);
        pthread_create(&threads[i], NULL, work_until_told, others[i]);
    }
    enter("forker", 0);
    for (int i = 0; i < FORKS; i++) {
        if (fork_with_threads() == 0) {
            vms_enter(thread, in_child, VMS_TIER_INTERP, 0);
            vms_thread_end(others[0]);
            _exit(vms_stop(recording));
        }
        reap(1);
    }
    stop_all(threads, 3);
    for (int i = 0; i < 3; i++)
        vms_thread_end(others[i]);
    finish();
    g_autofree char *expected =
        g_strdup_printf("forker|1 forker/in_child|%d outer|%d outer/inner|%d", FORKS,
                        background_rounds, background_rounds * 20);
    assert_string_equal(paths(), expected);
    assert_int_equal(number("select sum(ended_cleanly) from processes"), FORKS + 1);
}

TEST_CASE(thirty_two_processes_share_one_file) {
    prepare();
    start("record=trace,alloc");
    vms_service_stop(recording);
    for (int i = 0; i < PROCESSES; i++) {
        if (fork())
            continue;
        for (int round = 0; round < 20; round++) {
            work(thread, CALLS);
            vms_flush(recording);
        }
        _exit(vms_stop(recording));
    }
    reap(PROCESSES);
    finish();
    assert_string_equal(paths(), "outer|640 outer/inner|128000");
    assert_int_equal(load()->warning_count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(threads_come_and_go_while_recordings_start_and_stop),
        TEST(counts_are_exact_over_64_threads),
        TEST(a_thousand_forks_from_a_threaded_program_count_nothing_twice),
        TEST(thirty_two_processes_share_one_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
