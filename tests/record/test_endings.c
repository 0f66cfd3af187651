/* A guest's profile is whole after any ending but a kill or a crash, and the ending is unchanged.
 */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "session.h"

enum { WRONG = 99 };

/* Runs `program` in a child that has recorded a call, and gives its wait status. */
static int ending_of(const char *settings, void (*program)(void)) {
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        for (int number = 1; number < NSIG; number++)
            signal(number, number == SIGUSR2 ? SIG_IGN : SIG_DFL);
        host.flags |= VMS_HOST_GUEST;
        start(settings);
        call("work");
        program();
        _exit(WRONG);
    }
    int status = 0;
    for (uint64_t waited_ns = 0; !waitpid(child, &status, WNOHANG); waited_ns += doze(2 * MS))
        if (waited_ns > 30000 * MS)
            kill(child, SIGKILL);
    return status;
}

static void assert_whole(void (*program)(void), int status, const char *expected_paths) {
    assert_int_equal(ending_of("record=calls,live flush=1000", program) & ~WCOREFLAG, status);
    load();
    assert_string_equal(paths(), expected_paths);
    assert_rows("select min(ended_cleanly) from processes", "1");
}

static int chosen;

static void end_in_the_chosen_way(void) {
    char *const arguments[] = {"sh", "-c", "exit $STATUS", NULL}, *const variables[] = {"STATUS=5",
                                                                                        NULL};
    setenv("STATUS", chosen < 6 ? "5" : "0", true);
    switch (chosen) {
    case 0:
        _exit(5);
    case 1:
        _Exit(5);
    case 2:
        execl("/bin/sh", "sh", "-c", "exit $STATUS", NULL);
        break;
    case 3:
        execlp("sh", "sh", "-c", "exit $STATUS", NULL);
        break;
    case 4:
        execv("/bin/sh", arguments);
        break;
    case 5:
        execvp("sh", arguments);
        break;
    case 6:
        execle("/bin/sh", "sh", "-c", "exit $STATUS", NULL, variables);
        break;
    case 7:
        execve("/bin/sh", arguments, variables);
        break;
    case 8:
        execvpe("sh", arguments, variables);
        break;
    case 9:
        fexecve(fileno(fopen("/bin/sh", "r")), arguments, variables);
        break;
    case 10:
        vms_service_stop(recording);
        _exit(5);
    default:
        quick_exit(5);
    }
}

TEST_CASE(exits_and_execs_that_pass_by_atexit_lose_nothing) {
    for (chosen = 0; chosen < 12; chosen++)
        assert_whole(end_in_the_chosen_way, W_EXITCODE(5, 0), "work|1");
}

static void fail_to_exec(void) {
    if (execl("/dev/null", "null", NULL) != -1 || errno != EACCES)
        return;
    call("work");
    if (chosen)
        raise(SIGKILL);
    _exit(0);
}

TEST_CASE(a_failed_exec_is_no_ending) {
    chosen = 0;
    assert_whole(fail_to_exec, 0, "work|2");
    chosen = 1;
    assert_int_equal(ending_of("", fail_to_exec), SIGKILL);
    load();
    assert_rows("select ended_cleanly from processes", "0");
}

static void look_up_symbols(void) {
    void (*exit_now)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, "_exit");
    if (!dlsym(RTLD_DEFAULT, "no such symbol") && dlerror() && dlsym(RTLD_NEXT, "puts"))
        exit_now(0);
}

TEST_CASE(a_function_from_dlsym_is_redirected_too) { assert_whole(look_up_symbols, 0, "work|1"); }

/* A sanitizer keeps signal handlers of its own, puts signals off, and has its own allocator. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define HAS_REAL_SIGNALS

static void raise_the_chosen(void) { raise(chosen); }

TEST_CASE(every_fatal_signal_still_ends_the_process) {
    const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE,     SIGALRM,
                           SIGTERM, SIGUSR1, SIGXCPU, SIGRTMIN + 3};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        chosen = numbers[i];
        assert_whole(raise_the_chosen, chosen, "work|1");
    }
}

static void raise_again(int number) {
    if (chosen == 0)
        signal(number, SIG_DFL);
    raise(number);
}

static void handle_once(void) {
    if (chosen == 0)
        signal(SIGTERM, raise_again);
    else if (chosen == 1)
        sysv_signal(SIGTERM, raise_again);
    else
        sigaction(SIGTERM, &(struct sigaction){.sa_handler = raise_again, .sa_flags = SA_RESETHAND},
                  NULL);
    raise(SIGTERM);
}

TEST_CASE(a_handler_may_put_the_default_back_and_raise_again) {
    for (chosen = 0; chosen < 3; chosen++)
        assert_whole(handle_once, SIGTERM, "work|1");
}

static void inspect_dispositions(void) {
    struct sigaction seen, one_shot = {.sa_handler = raise_again, .sa_flags = SA_RESETHAND};
    bool right = sigaction(SIGTERM, &one_shot, &seen) == 0 && seen.sa_handler == SIG_DFL &&
                 !(seen.sa_flags & SA_SIGINFO);
    right &= sigaction(SIGTERM, NULL, &seen) == 0 && seen.sa_handler == raise_again &&
             !(seen.sa_flags & SA_SIGINFO);
    right &= signal(SIGTERM, SIG_IGN) == raise_again && signal(SIGHUP, SIG_IGN) == SIG_DFL;
    right &= raise(SIGTERM) == 0 && raise(SIGUSR2) == 0 && signal(SIGUSR2, SIG_DFL) == SIG_IGN;
    right &= signal(SIGKILL, SIG_DFL) == SIG_ERR && sigaction(-1, NULL, &seen) == -1;
    _exit(!right);
}

TEST_CASE(the_program_sees_its_own_dispositions) {
    assert_whole(inspect_dispositions, 0, "work|1");
}

static void end_children_that_never_recorded(void) {
    int status;
    if (!vfork()) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        execl("/bin/true", "true", NULL);
        _exit(WRONG);
    }
    if (wait(&status) < 0 || status)
        return;
    if (!fork())
        raise(SIGTERM);
    if (wait(&status) > 0 && status == SIGTERM)
        raise(SIGKILL);
}

TEST_CASE(a_child_does_not_end_its_parents_stream) {
    assert_int_equal(ending_of("", end_children_that_never_recorded), SIGKILL);
    load();
    assert_rows("select ended_cleanly from processes", "0");
}

static void *kill_and_exit(void *unused) {
    kill(getpid(), SIGTERM);
    _exit(WRONG);
    return unused;
}

static void kill_from_a_second_thread(void) {
    pthread_t second;
    pthread_create(&second, NULL, kill_and_exit, NULL);
    pthread_join(second, NULL);
}

TEST_CASE(a_thread_does_not_outlive_its_own_signal) {
    for (int round = 0; round < 10; round++)
        assert_whole(kill_from_a_second_thread, SIGTERM, "work|1");
}

/* Runs under a lock that the writer needs. */
static uintptr_t meet_a_signal(void *context, uintptr_t pointer, vms_pointer_role role) {
    (void)context;
    (void)role;
    if (chosen)
        raise(SIGALRM);
    uint64_t start_ns = vms_now_ns(), now = start_ns, before;
    ualarm(1000, 0);
    do { /* Until the handler has held this thread up. */
        before = now;
        now = vms_now_ns();
    } while (now - before < 15 * MS && now - start_ns < 100 * MS);
    return pointer;
}

static void be_signalled_inside_the_recorder(void) {
    vms_alloc(thread, 16, 16, VMS_LABEL_WORDS, 1, 0);
    vms_visit_pointers(recording, VMS_POINTER_OBJECT, meet_a_signal, NULL);
    for (;;)
        pause();
}

TEST_CASE(a_signal_that_interrupts_a_probe_loses_nothing) {
    chosen = 0;
    assert_whole(be_signalled_inside_the_recorder, SIGALRM, "work|1");
}

TEST_CASE(a_writer_that_is_stuck_does_not_keep_the_process_alive) {
    chosen = 1;
    assert_int_equal(ending_of("record=live", be_signalled_inside_the_recorder), SIGALRM);
}

static void exit_with_7(int number) {
    (void)number;
    if (chosen)
        _exit(7);
    exit(7); /* NOLINT(bugprone-signal-handler): unsafe, and common. */
}

static ssize_t raise_sigterm(void *cookie, const char *bytes, size_t size) {
    (void)cookie;
    (void)bytes;
    raise(SIGTERM);
    return (ssize_t)size;
}

/* malloc_stats prints while it holds the lock of this thread's arena. */
static void be_signalled_inside_malloc(void) {
    if (chosen < 2)
        signal(SIGTERM, exit_with_7);
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = raise_sigterm});
    setvbuf(stderr, NULL, _IONBF, 0);
    malloc_stats();
}

TEST_CASE(an_ending_that_interrupts_malloc_loses_nothing) {
    for (chosen = 0; chosen < 3; chosen++)
        assert_whole(be_signalled_inside_malloc, chosen < 2 ? W_EXITCODE(7, 0) : SIGTERM, "work|1");
}

#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(exits_and_execs_that_pass_by_atexit_lose_nothing),
        TEST(a_failed_exec_is_no_ending),
        TEST(a_function_from_dlsym_is_redirected_too),
#ifdef HAS_REAL_SIGNALS
        TEST(every_fatal_signal_still_ends_the_process),
        TEST(a_handler_may_put_the_default_back_and_raise_again),
        TEST(the_program_sees_its_own_dispositions),
        TEST(a_child_does_not_end_its_parents_stream),
        TEST(a_thread_does_not_outlive_its_own_signal),
        TEST(a_signal_that_interrupts_a_probe_loses_nothing),
        TEST(a_writer_that_is_stuck_does_not_keep_the_process_alive),
        TEST(an_ending_that_interrupts_malloc_loses_nothing),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
