#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "session.h"

static void expect_success(pid_t child) {
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST_CASE(a_child_has_the_same_stack_zero_counts_and_inherited_objects) {
    start("record=live");
    enter("parent", 1);
    call("before");
    vms_alloc(thread, 16, 100, VMS_LABEL_WORDS, 1, 0);
    vms_service_stop(recording);
    pid_t child = fork();
    vms_service_start(recording);
    call(child ? "in_parent" : "in_child");
    if (!child) {
        vms_alloc(thread, 32, 7, VMS_LABEL_WORDS, 2, 0);
        _exit(vms_stop(recording));
    }
    expect_success(child);
    finish();
    assert_string_equal(paths(), "parent|1 parent/before|1 parent/in_child|1 parent/in_parent|1");
    assert_rows("select parent, ended_cleanly from processes", "NULL|1 0|1");
    assert_rows("select inherited, live.bytes from live join censuses c on c.id = census"
                " where process = 1 and reason = 'exit' order by 1",
                "0|7 1|100");
    assert_int_equal(number("select sum(bytes) from allocations"), 107);
}

TEST_CASE(a_child_that_only_calls_exec_leaves_no_trace) {
    start("");
    pid_t child = fork();
    if (!child) {
        vms_flush(recording);
        execlp("true", "true", NULL);
        _exit(1);
    }
    expect_success(child);
    finish();
    assert_int_equal(number("select count(*) from processes"), 1);
}

TEST_CASE(closed_and_reused_descriptors_do_not_redirect_the_profile) {
    g_autofree char *other = g_build_filename(folder, "other", NULL);
    pid_t child = fork();
    if (!child) {
        vms_options *options = options_of("");
        vms_options_set(options, "output", "profile.vms");
        bool moved = chdir(folder) == 0;
        start_with(options);
        vms_service_stop(recording);
        moved &= chdir("/") == 0;
        int own = open(other, O_WRONLY | O_CREAT, 0600);
        for (int descriptor = own + 1; descriptor < 920; descriptor++)
            dup2(own, descriptor);
        call("a");
        _exit(!moved || vms_stop(recording) != VMS_OK);
    }
    expect_success(child);
    load();
    assert_string_equal(paths(), "a|1");
    GStatBuf status;
    assert_int_equal(g_stat(other, &status), 0);
    assert_int_equal(status.st_size, 0);
}

TEST_CASE(a_low_limit_on_descriptors_does_not_make_the_profile_standard_output) {
    pid_t child = fork();
    if (!child) {
        close(STDOUT_FILENO);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256});
        start("");
        _exit(fcntl(STDOUT_FILENO, F_GETFD) != -1);
    }
    expect_success(child);
}

static int count_open_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        count += fcntl(descriptor, F_GETFD) != -1;
    return count;
}

/* To open the profile again here, the writer would first take the program's lowest number. */
TEST_CASE(no_descriptor_comes_back_once_the_program_has_closed_them_all) {
    pid_t child = fork();
    if (!child) {
        start("record=trace trace-ring=1M flush=0.01");
        vms_service_stop(recording);
        closefrom(3);
        vms_service_start(recording);
        call("after");
        doze(100 * MS);
        bool is_written = vms_flush(recording) == VMS_OK;
        _exit(!is_written || count_open_descriptors() > 3 || vms_stop(recording) != VMS_OK);
    }
    expect_success(child);
    load();
    assert_rows("select function from events where kind = 'call'", "after");
    assert_int_equal(number("select count(*) from timeline where rss_bytes is null"), 0);
}

TEST_CASE(under_a_tight_limit_every_descriptor_is_the_programs) {
    enum { LIMIT = 12 };
    pid_t child = fork();
    if (!child) {
        closefrom(3);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT});
        start("");
        int last = 0;
        for (int expected = 3; expected < LIMIT && last >= 0; expected++)
            last = dup(STDERR_FILENO) == expected ? expected : -1;
        call("work");
        vms_flush(recording);
        raise(SIGSTOP);
        _exit(last != LIMIT - 1 || vms_stop(recording) != VMS_OK);
    }
    waitpid(child, NULL, WUNTRACED);
    vms_options *options = options_of("");
    vms_status second_run = vms_start(&host, options, &recording);
    vms_options_free(options);
    kill(child, SIGCONT);
    expect_success(child);
    assert_int_equal(second_run, VMS_INVALID);
    load();
    assert_string_equal(paths(), "work|1");
    assert_rows("select ended_cleanly from processes", "1");
}

TEST_CASE(a_saved_copy_is_no_more_readable_than_the_profile) {
    g_autofree char *copy = g_build_filename(folder, "copy.vms", NULL);
    start("");
    assert_int_equal(g_chmod(profile_path, 0600), 0);
    assert_int_equal(vms_save(recording, copy), VMS_OK);
    finish();
    GStatBuf status;
    assert_int_equal(g_stat(copy, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

TEST_CASE(a_file_size_limit_does_not_kill_the_program) {
    pid_t child = fork();
    if (!child) {
        close(STDERR_FILENO);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){2000, 2000});
        start("");
        for (int i = 0; i < 5000; i++)
            enter("deep", 0);
        _exit(vms_stop(recording) != VMS_IO_ERROR);
    }
    expect_success(child);
    assert_true(load()->warning_count > 0);
}

TEST_CASE(a_process_left_from_the_last_run_does_not_pollute_the_next) {
    start("");
    vms_service_stop(recording);
    int go[2];
    assert_int_equal(pipe(go), 0);
    pid_t daemon = fork();
    if (!daemon) {
        close(go[1]);
        bool released = read(go[0], go, 1) == 0;
        call("leftover");
        _exit(!released || vms_stop(recording) != VMS_OK);
    }
    finish();
    start("");
    call("fresh");
    close(go[0]);
    close(go[1]);
    expect_success(daemon);
    finish();
    assert_string_equal(paths(), "fresh|1");
}

enum { VICTIMS = 200, AT_ONCE = 50 };

/* What a victim has done, in memory that outlives it. */
typedef struct progress {
    uint64_t steps;
    uint64_t moments[4096];
} progress;

static void step_until_killed(progress *shared) {
    start("record=live");
    for (uintptr_t i = 0; i < G_N_ELEMENTS(shared->moments); i++) {
        enter("step", 0);
        vms_alloc(thread, 16 + i * 16, 16, VMS_LABEL_WORDS, 1, 0);
        vms_exit(thread, 0);
        shared->moments[i] = vms_now_ns();
        __atomic_store_n(&shared->steps, i + 1, __ATOMIC_RELEASE);
        doze(20 * MS);
    }
    _exit(0);
}

static void choose_profile(int victim) {
    g_free(profile_path);
    profile_path = g_strdup_printf("%s/%d.vms", folder, victim);
}

/* A loaded machine may hold up the recorder's thread while the program's runs. */
static void check_victim(const progress *shared) {
    const uint64_t scheduling_ns = 250 * MS;
    load();
    uint64_t recorded = (uint64_t)figure("step", "calls");
    assert_true(recorded <= shared->steps + 1);
    if (recorded < shared->steps)
        assert_in_range(shared->moments[shared->steps - 1] - shared->moments[recorded], 0,
                        1000 * MS + scheduling_ns);
    assert_rows("select ended_cleanly from processes", "0");
}

TEST_CASE(a_killed_process_lacks_at_most_its_last_second) {
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    progress *shared = mmap(NULL, VICTIMS * sizeof *shared, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int first = 0; first < VICTIMS; first += AT_ONCE) {
        pid_t victims[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++) {
            choose_profile(first + i);
            if (!(victims[i] = fork()))
                step_until_killed(&shared[first + i]);
        }
        for (int i = AT_ONCE - 1; i >= 0; i--) {
            do
                doze((uint64_t)g_rand_int_range(random, 0, 100000) * 1000);
            while (!__atomic_load_n(&shared[first + i].steps, __ATOMIC_ACQUIRE));
            kill(victims[i], SIGKILL);
            waitpid(victims[i], NULL, 0);
        }
    }
    for (int victim = 0; victim < VICTIMS; victim++) {
        choose_profile(victim);
        check_victim(&shared[victim]);
    }
    munmap(shared, VICTIMS * sizeof *shared);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_child_has_the_same_stack_zero_counts_and_inherited_objects),
        TEST(a_child_that_only_calls_exec_leaves_no_trace),
        TEST(closed_and_reused_descriptors_do_not_redirect_the_profile),
        TEST(a_low_limit_on_descriptors_does_not_make_the_profile_standard_output),
        TEST(no_descriptor_comes_back_once_the_program_has_closed_them_all),
        TEST(under_a_tight_limit_every_descriptor_is_the_programs),
        TEST(a_saved_copy_is_no_more_readable_than_the_profile),
        TEST(a_file_size_limit_does_not_kill_the_program),
        TEST(a_process_left_from_the_last_run_does_not_pollute_the_next),
        TEST(a_killed_process_lacks_at_most_its_last_second),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
