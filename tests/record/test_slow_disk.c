/* A write to the profile may take any time. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/shared.h"
#include "session.h"

static bool disk_hangs, write_is_waiting;
static uint64_t next_write_ns;

ssize_t __real_write(int file, const void *bytes, size_t size);

/* The linker sends the recorder's writes here. */
ssize_t __wrap_write(int file, const void *bytes, size_t size) {
    while (VMS__PEEK(disk_hangs)) {
        VMS__POKE(write_is_waiting, true);
        doze(MS);
    }
    doze(VMS__TAKE(next_write_ns));
    return __real_write(file, bytes, size);
}

static vms_fn running_function;
static uint32_t walks[2]; /* Of a waiting thread, and of a running one. */

static bool walk_stack(G_GNUC_UNUSED void *context, G_GNUC_UNUSED vms_thread *walked,
                       vms_walk *walk) {
    vms_location *top = walk->frames;
    *top = (vms_location){.fn = VMS__PEEK(running_function)};
    walk->depth = top->fn != 0;
    VMS__ADD(walks[walk->registers != NULL], 1);
    return true;
}

static bool is_walked_in(const char *function, uint64_t (*spend)(uint64_t ns), uint32_t *count) {
    VMS__POKE(running_function, script(function));
    uint32_t enough = VMS__PEEK(*count) + 10;
    for (int tries = 0; tries < 1000 && VMS__PEEK(*count) < enough; tries++)
        spend(10 * MS);
    return VMS__PEEK(*count) >= enough;
}

TEST_CASE(sampling_and_threads_go_on_while_a_write_hangs) {
    host.walk_stack = walk_stack;
    start("record=samples flush=0.01");
    VMS__POKE(disk_hangs, true);
    while (!VMS__PEEK(write_is_waiting))
        doze(MS);
    bool was_sampled =
        is_walked_in("works", burn, &walks[1]) & is_walked_in("naps", doze, &walks[0]);
    vms_thread_end(vms_thread_begin(recording, "brief", 0, NULL));
    VMS__POKE(disk_hangs, false);
    finish();
    assert_true(was_sampled);
    assert_true(figure("works", "samples") >= 9);
    assert_true(figure("naps", "samples") >= 5);
    assert_rows("select name from threads where name = 'brief'", "brief");
}

/* A writer that is stuck on a lock is given up after two seconds. */
TEST_CASE(an_ending_waits_for_a_slow_disk) {
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        host.flags |= VMS_HOST_GUEST;
        start("flush=1000");
        call("work");
        VMS__POKE(next_write_ns, 3000 * MS);
        _exit(7);
    }
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, W_EXITCODE(7, 0));
    load();
    assert_string_equal(paths(), "work|1");
    assert_rows("select ended_cleanly from processes", "1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(sampling_and_threads_go_on_while_a_write_hangs),
        TEST(an_ending_waits_for_a_slow_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
