/* The order in which the recorder calls an attached adapter, with this program as the command. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>
#include <vmscope/vmscope.h>

static const vms_host host = {.size = sizeof host, .supported = VMS_RECORD_CALLS};
static int from_process, to_process;
static vms_recording *recording;
static atomic_bool has_started, stop_came_after_start;
static sem_t stopped;

static void stop(void) {
    stop_came_after_start = has_started;
    vms_stop(recording);
    vms_release(recording);
    sem_post(&stopped);
}

static void serve(const char *options, const char *(*start)(void)) {
    int up[2], down[2];
    assert_int_equal(pipe2(up, O_NONBLOCK) | pipe2(down, O_NONBLOCK), 0);
    from_process = up[0];
    to_process = down[1];
    has_started = false;
    recording = NULL;
    vms_attach_serve(&(vms_channel){sizeof(vms_channel), up[1], down[0], options}, start, stop);
}

/* The writer gets several looks at the closed pipe. */
static const char *start_slowly(void) {
    vms_start(&host, NULL, &recording);
    close(to_process);
    usleep(200000);
    has_started = true;
    return NULL;
}

static void stop_waits_for_start_to_return(void **state) {
    (void)state;
    serve("", start_slowly);
    while (sem_wait(&stopped) != 0)
        continue;
    assert_true(stop_came_after_start);
    close(from_process);
}

static const char *start_never(void) {
    close(to_process);
    return NULL;
}

static void stop_is_called_though_no_recording_began(void **state) {
    (void)state;
    serve("", start_never);
    assert_int_equal(sem_trywait(&stopped), 0);
    assert_int_equal(vms_start(&host, NULL, &recording), VMS_OFF);
    close(from_process);
}

static const char *start_at_once(void) {
    return vms_start(&host, NULL, &recording) == VMS_OK ? NULL : vms_error();
}

static void a_refusal_goes_to_the_command_and_needs_no_stop(void **state) {
    (void)state;
    serve("record\0types\0", start_at_once);
    char said[4096];
    ssize_t size = read(from_process, said, sizeof said);
    assert_true(size > 0 && memmem(said, (size_t)size, "cannot record types", 19));
    assert_int_equal(read(from_process, said, sizeof said), 0);
    assert_int_not_equal(sem_trywait(&stopped), 0);
    close(from_process);
    close(to_process);
}

int main(void) {
    sem_init(&stopped, 0, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stop_waits_for_start_to_return),
        cmocka_unit_test(stop_is_called_though_no_recording_began),
        cmocka_unit_test(a_refusal_goes_to_the_command_and_needs_no_stop)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
