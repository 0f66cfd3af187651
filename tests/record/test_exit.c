/* However a program ends, the recorder must let it. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/recording.h"
#include "session.h"

/* A child that hangs may have every signal blocked, so an alarm of its own would not do. */
static int exit_status_of(void (*program)(void)) {
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        program();
        _exit(99);
    }
    int status = 0;
    for (uint64_t waited_ns = 0; !waitpid(child, &status, WNOHANG); waited_ns += doze(5 * MS))
        if (waited_ns > 20000 * MS)
            kill(child, SIGKILL);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static _Thread_local bool is_signalled_in_writes;

ssize_t __real_write(int file, const void *bytes, size_t size);

/* The linker sends the recorder's writes here. */
ssize_t __wrap_write(int file, const void *bytes, size_t size) {
    if (is_signalled_in_writes) {
        is_signalled_in_writes = false;
        raise(SIGTERM);
    }
    return __real_write(file, bytes, size);
}

/* A sanitizer has a thread and an exit status of its own, and forbids exit() in a handler. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define ENDS_AS_PROGRAMS_DO

static void end_with_the_last_thread(void) {
    start("flush=1000");
    call("last");
    vms_pause(recording);
    pthread_exit(NULL);
}

TEST_CASE(a_process_ends_when_its_last_thread_does) {
    assert_int_equal(exit_status_of(end_with_the_last_thread), 0);
    load();
    assert_string_equal(paths(), "last|1");
    assert_rows("select ended_cleanly from processes", "1");
    assert_int_equal(number("select count(*) from timeline where rss_bytes = 0"), 0);
}

static char *printed_path;

/* A file that is named this late is read by yet another thread, during exit. */
static void name_a_source(void) {
    vms_enter(thread, vms_fn_intern(VMS_KIND_SCRIPT, "late", printed_path, 1), VMS_TIER_INTERP, 0);
}

static void print_and_end_with_the_last_thread(void) {
    fputs("buffered", fopen(printed_path, "w"));
    start("flush=1000");
    atexit(name_a_source);
    pthread_exit(NULL);
}

TEST_CASE(the_last_thread_leaves_its_buffered_output) {
    g_autofree char *path = printed_path = g_build_filename(folder, "printed", NULL);
    g_autofree char *printed = NULL;
    assert_int_equal(exit_status_of(print_and_end_with_the_last_thread), 0);
    assert_true(g_file_get_contents(path, &printed, NULL, NULL));
    assert_string_equal(printed, "buffered");
    load();
    assert_rows("select ended_cleanly from processes", "1");
}

static void exit_with_7(int signal_number) {
    (void)signal_number;
    exit(7); /* NOLINT(bugprone-signal-handler): unsafe, and common. */
}

static uintptr_t be_signalled(void *context, uintptr_t pointer, vms_pointer_role role) {
    (void)context;
    (void)role;
    raise(SIGTERM);
    return pointer;
}

static void exit_from_a_handler_inside_the_recorder(void) {
    close(STDERR_FILENO);
    signal(SIGTERM, exit_with_7);
    start("record=live");
    call("early");
    vms_alloc(thread, 16, 16, VMS_LABEL_WORDS, 1, 0);
    vms_flush(recording);
    vms_visit_pointers(recording, VMS_POINTER_OBJECT, be_signalled, NULL);
}

TEST_CASE(exit_from_a_handler_that_interrupted_the_recorder_ends_the_process) {
    assert_int_equal(exit_status_of(exit_from_a_handler_inside_the_recorder), 7);
    load();
    assert_string_equal(paths(), "early|1");
    assert_rows("select ended_cleanly from processes", "0");
}

/* With no writer thread, this one would do the work. */
static void exit_from_a_handler_inside_a_task(void) {
    signal(SIGTERM, exit_with_7);
    start("");
    vms_service_stop(recording);
    pthread_mutex_lock(&recording->tasks.lock);
    raise(SIGTERM);
}

TEST_CASE(exit_from_a_handler_that_interrupted_a_task_probe_ends_the_process) {
    assert_int_equal(exit_status_of(exit_from_a_handler_inside_a_task), 7);
}

static vms_status (*interrupted_call)(vms_recording *recording);

static vms_status ask_for_results(vms_recording *asked) {
    return vms_results(asked, false, NULL, NULL);
}

static void exit_from_a_handler_during_a_write(void) {
    signal(SIGTERM, exit_with_7);
    start("");
    call("early");
    is_signalled_in_writes = true;
    interrupted_call(recording);
}

TEST_CASE(exit_from_a_handler_during_a_write_leaves_a_whole_profile) {
    vms_status (*const calls[])(vms_recording *) = {vms_flush, vms_stop, ask_for_results};
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        interrupted_call = calls[i];
        assert_int_equal(exit_status_of(exit_from_a_handler_during_a_write), 7);
        load();
        assert_string_equal(paths(), "early|1");
        assert_rows("select ended_cleanly from processes", "1");
    }
}

#endif

static void *stop_the_recording(void *unused) {
    vms_stop(recording);
    return unused;
}

static void exit_if_nothing_is_active(void) { _exit(vms_active() != NULL); }

/* Such a child would end its parent's stream a second time at exit. */
TEST_CASE(a_child_forked_during_a_stop_has_no_recording) {
    start("flush=1000");
    vms_service_stop(recording);
    for (int i = 0; i < 150000; i++)
        enter("slow_to_write", 0);
    pthread_t stopper;
    pthread_create(&stopper, NULL, stop_the_recording, NULL);
    while (vms_resume(recording) != VMS_STOPPED)
        continue;
    int status = exit_status_of(exit_if_nothing_is_active);
    pthread_join(stopper, NULL);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
#ifdef ENDS_AS_PROGRAMS_DO
        TEST(a_process_ends_when_its_last_thread_does),
        TEST(exit_from_a_handler_that_interrupted_the_recorder_ends_the_process),
        TEST(the_last_thread_leaves_its_buffered_output),
        TEST(exit_from_a_handler_that_interrupted_a_task_probe_ends_the_process),
        TEST(exit_from_a_handler_during_a_write_leaves_a_whole_profile),
#endif
        TEST(a_child_forked_during_a_stop_has_no_recording),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
