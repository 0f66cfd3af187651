/* Makes each allocation, write and thread start of the recorder fail in turn. The linker sends the
 * recorder's calls through the wrappers here. */
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "session.h"

typedef enum fault { FAULT_NONE, FAULT_MEMORY, FAULT_WRITE } fault;

typedef struct plan {
    fault kind;
    int first;
    bool lasting; /* Every later one fails too. */
} plan;

static plan armed;
static int attempts;

static bool fails(fault kind) {
    if (__atomic_load_n(&armed.kind, __ATOMIC_ACQUIRE) != kind)
        return false;
    int attempt = __atomic_fetch_add(&attempts, 1, __ATOMIC_RELAXED);
    if (armed.lasting ? attempt < armed.first : attempt != armed.first)
        return false;
    errno = kind == FAULT_MEMORY ? ENOMEM : ENOSPC;
    return true;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return fails(FAULT_MEMORY) ? failure : __real_##name arguments;                            \
    }
// NOLINTEND(bugprone-macro-parentheses)

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(char *, strndup, NULL, (const char *text, size_t size), (text, size))
WRAP(void *, mmap, MAP_FAILED,
     (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * id, const pthread_attr_t *attributes, void *(*run)(void *), void *argument),
     (id, attributes, run, argument))

ssize_t __real_write(int file, const void *bytes, size_t size);

/* Writes are cut in half first, so that failures also fall inside chunks. */
ssize_t __wrap_write(int file, const void *bytes, size_t size) {
    if (file == STDERR_FILENO)
        return __real_write(file, bytes, size);
    return fails(FAULT_WRITE) ? -1 : __real_write(file, bytes, size > 2000 ? size / 2 : size);
}

enum { DEPTH = 900, OBJECTS = 2 * DEPTH };

static uintptr_t shift_object(void *context, uintptr_t address, vms_pointer_role role) {
    (void)context;
    (void)role;
    return address + 8;
}

static void use_everything(void) {
    vms_thread *own = vms_thread_begin(recording, "main", 0, NULL);
    vms_stack *stack = vms_stack_new();
    vms_fn work = script("work"), leaf = script("leaf");
    vms_label type = vms_label_intern("Pair");
    vms_stack_resume(own, NULL);
    for (uintptr_t depth = 1; depth <= DEPTH; depth++) {
        vms_enter(own, work, VMS_TIER_INTERP, depth);
        vms_alloc(own, depth * 32, 16, type, 1, 0);
        vms_enter(own, leaf, VMS_TIER_INTERP, DEPTH + 1);
        vms_alloc(own, depth * 32 + 16, 16, type, 2, 0);
        vms_exit(own, DEPTH + 1);
    }
    vms_stack_suspend(own, stack);
    vms_stack_resume(own, stack);
    vms_flush(recording);
    vms_gc gc = {.size = sizeof gc};
    vms_gc_begin(own, &gc, VMS_GC_FULL);
    vms_free(own, 32, 16, VMS_FREED_BY_COLLECTOR);
    vms_visit_pointers(recording, VMS_POINTER_OBJECT, shift_object, NULL);
    vms_gc_end(own, &gc);
    vms_lock_wait(own, type, 5);
    vms_sample(own, &(vms_location){work, VMS_TIER_INTERP, 1}, 1, NULL);
    vms_note(recording, 0, "A note.");
    vms_census(recording);
    vms_results(recording, false, NULL, NULL);
    vms_stack_free(stack);
    vms_thread_end(own);
}

/* A run is slow under TSan, and the other builds try every allocation. */
#ifdef __SANITIZE_THREAD__
enum { MEMORY_FAULT_STEP = 13 };
#else
enum { MEMORY_FAULT_STEP = 1 };
#endif

enum { RECORDED, TOLD_THE_HOST, NO_FAULT_LEFT };

/* A process of its own keeps each run's names, and any crash, to itself. */
static int run_host(plan faults, const char *messages) {
    pid_t child = fork();
    if (child == 0) {
        dup2(open(messages, O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
        vms_options *options = options_of("record=samples,live,gc,locks,types,trace");
        armed = faults;
        vms_status status = vms_start(&host, options, &recording);
        use_everything();
        status = status == VMS_OK ? vms_stop(recording) : status;
        _exit(attempts <= faults.first ? NO_FAULT_LEFT
              : status == VMS_OK       ? RECORDED
                                       : TOLD_THE_HOST);
    }
    int status;
    waitpid(child, &status, 0);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static bool profile_is_exact(void) {
    return figure("work", "calls") == DEPTH && figure("leaf", "calls") == DEPTH &&
           number("select sum(count) from allocations where type = 'Pair'") == OBJECTS &&
           number("select count from censuses where reason = 'exit'") == OBJECTS - 1 &&
           number("select count(*) from gcs") == 1 && number("select waits from locks") == 1;
}

static int fail_each_in_turn(fault kind, bool lasting) {
    g_autofree char *messages = g_build_filename(folder, "messages", NULL);
    for (int first = 0;; first += kind == FAULT_MEMORY ? MEMORY_FAULT_STEP : 1) {
        g_unlink(profile_path);
        int outcome = run_host((plan){kind, first, lasting}, messages);
        assert_in_range(outcome, RECORDED, NO_FAULT_LEFT);
        if (outcome == TOLD_THE_HOST)
            continue;
        load();
        if (!profile_is_exact() && (outcome == NO_FAULT_LEFT || !lost("*")))
            fail_msg("fault %d lost data and the profile does not say so", first);
        if (outcome == NO_FAULT_LEFT)
            return first;
    }
}

TEST_CASE(one_failed_allocation_is_reported) {
    assert_true(fail_each_in_turn(FAULT_MEMORY, false) > 50);
}

TEST_CASE(running_out_of_memory_is_reported) {
    assert_true(fail_each_in_turn(FAULT_MEMORY, true) > 50);
}

TEST_CASE(one_failed_write_is_made_good) { assert_true(fail_each_in_turn(FAULT_WRITE, false) > 5); }

TEST_CASE(a_full_disk_is_reported_once) {
    assert_true(fail_each_in_turn(FAULT_WRITE, true) > 5);
    g_autofree char *messages = g_build_filename(folder, "messages", NULL), *said = NULL;
    assert_int_equal(run_host((plan){FAULT_WRITE, 3, true}, messages), TOLD_THE_HOST);
    g_autofree char *expected =
        g_strdup_printf("vmscope: cannot write %s: No space left on device\n", profile_path);
    g_file_get_contents(messages, &said, NULL, NULL);
    assert_string_equal(said, expected);
    assert_true(load()->warning_count > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(one_failed_allocation_is_reported),
        TEST(running_out_of_memory_is_reported),
        TEST(one_failed_write_is_made_good),
        TEST(a_full_disk_is_reported_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
