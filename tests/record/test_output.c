/* Output that cannot be written at once, or at all. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "session.h"

enum { DEEPER_THAN_A_PIPE_HOLDS = 30000 };

static void record_more_than_a_pipe_holds(void) {
    vms_fn fn = script("deep");
    for (int i = 0; i < DEEPER_THAN_A_PIPE_HOLDS; i++)
        vms_enter(thread, fn, VMS_TIER_INTERP, 0);
}

static void *read_the_pipe(void *descriptor) {
    GString *taken = g_string_new(NULL);
    char buffer[4096];
    for (ssize_t size; (size = read(*(int *)descriptor, buffer, sizeof buffer)) > 0; doze(MS / 10))
        g_string_append_len(taken, buffer, size);
    return taken;
}

TEST_CASE(a_pipe_that_is_read_gets_the_whole_profile) {
    assert_int_equal(mkfifo(profile_path, 0600), 0);
    start("");
    int reading = open(profile_path, O_RDONLY);
    pthread_t reader;
    pthread_create(&reader, NULL, read_the_pipe, &reading);
    record_more_than_a_pipe_holds();
    vms_status status = vms_stop(recording);
    vms_thread_end(g_steal_pointer(&thread));
    vms_release(g_steal_pointer(&recording));
    g_autoptr(GString) taken = NULL;
    pthread_join(reader, (void **)&taken);
    close(reading);
    assert_int_equal(status, VMS_OK);
    assert_true(g_file_set_contents(profile_path, taken->str, (gssize)taken->len, NULL));
    assert_int_equal(load()->warning_count, 0);
    assert_int_equal(figure("deep", "calls"), DEEPER_THAN_A_PIPE_HOLDS);
}

/* Standard error is the same full pipe, so the complaint cannot be written either. */
TEST_CASE(a_pipe_that_nobody_reads_does_not_hold_the_program) {
    assert_int_equal(mkfifo(profile_path, 0600), 0);
    start("");
    int standard_error = dup(STDERR_FILENO), blocking = open(profile_path, O_WRONLY);
    dup2(blocking, STDERR_FILENO);
    record_more_than_a_pipe_holds();
    vms_status status = vms_stop(recording);
    dup2(standard_error, STDERR_FILENO);
    close(standard_error);
    close(blocking);
    assert_int_equal(status, VMS_IO_ERROR);
    assert_true(g_str_has_suffix(vms_error(), "nothing reads from it"));
}

/* Each update repeats the names of the counters that have changed. */
static void encode_a_megabyte(void) {
    g_autofree char *description = g_strnfill(1 << 20, 'x');
    vms_count(vms_counter_intern("filler", "filler", description, "count"), 1);
    vms_flush(recording);
}

static void observe_once(const char *type) {
    vms_site *site = vms_site_new(script("inner"), 3, vms_label_intern("receiver"), 10);
    vms_observe(site, vms_observation_intern(&(vms_type){.name = vms_label_intern(type)}, NULL));
}

/* A recording with no output is all backlog, the chunk that starts its stream included. */
TEST_CASE(figures_after_a_dropped_backlog_have_their_definitions) {
    vms_options *options = vms_options_new();
    vms_options_set(options, "record", "calls,types");
    vms_options_set(options, "trace-limit", "1K");
    start_with(options);
    vms_service_stop(recording);
    vms_meta(recording, "key", "value");
    enter("outer", 0);
    call("inner");
    observe_once("Pair");
    for (int i = 0; i < 65; i++)
        encode_a_megabyte();
    call("inner");
    assert_int_equal(vms_save(recording, profile_path), VMS_OK);
    assert_int_equal(vms_stop(recording), VMS_IO_ERROR);
    finish();
    assert_true(lost("bytes of profile*") > 60 << 20);
    assert_string_equal(paths(), "outer/inner|1");
    assert_rows("select runtime, name from processes, threads", "test|main");
    assert_rows("select value from meta where key = 'key'", "value");
    assert_rows("select type, count from site_types", "Pair|1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_pipe_that_is_read_gets_the_whole_profile),
        TEST(a_pipe_that_nobody_reads_does_not_hold_the_program),
        TEST(figures_after_a_dropped_backlog_have_their_definitions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
