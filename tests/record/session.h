/* Records through the public API into a temporary profile, and asks questions of it in SQL. */
#ifndef VMSCOPE_TESTS_RECORD_SESSION_H
#define VMSCOPE_TESTS_RECORD_SESSION_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>
#include <vmscope/vmscope.h>

#include "read/model.h"

#define MS UINT64_C(1000000)

extern vms_host host; /* Supports everything. A test may change it before it starts. */
extern vms_recording *recording;
extern vms_thread *thread;
extern char *folder;
extern char *profile_path;

int session_setup(void **state);
int session_teardown(void **state);
#define TEST(name) cmocka_unit_test_setup_teardown(name, session_setup, session_teardown)

#define TEST_CASE(name) static void name(G_GNUC_UNUSED void **state)

/* `settings` is like "record=alloc rate=100". The output is `profile_path`. */
vms_options *options_of(const char *settings);

/* Both begin `thread` too. The second frees the options. */
void start(const char *settings);
void start_with(vms_options *options);

/* Ends `thread` and the recording, and loads the profile. */
void finish(void);
const model *load(void);
const model *load_with(const model_filter *filter);

/* Rows are separated by a space and fields by a bar. The text lasts until the next query. */
const char *rows(const char *sql);
int64_t number(const char *sql);
int64_t figure(const char *function, const char *column);
int64_t lost(const char *pattern);

/* Every path that has calls, in order, like "a|1 a/b|2". */
const char *paths(void);

#define assert_rows(sql, expected) assert_string_equal(rows(sql), expected)
#define assert_near(value, truth, percent)                                                         \
    assert_in_range(value, (truth) - (truth) * (percent) / 100, (truth) + (truth) * (percent) / 100)

/* For figures that rest on random samples. A group whose only failures are of these gets two more
 * tries from run_statistical_tests. */
#define assert_sampled_in_range(value, least, most)                                                \
    check_sampled(value, least, most, __FILE__, __LINE__)
#define assert_sampled_near(value, truth, percent)                                                 \
    assert_sampled_in_range(value, (truth) - (truth) * (percent) / 100,                            \
                            (truth) + (truth) * (percent) / 100)
#define run_statistical_tests(name, tests) run_with_more_tries(name, tests, G_N_ELEMENTS(tests))

void check_sampled(uint64_t value, uint64_t least, uint64_t most, const char *file, int line);
int run_with_more_tries(const char *name, const struct CMUnitTest *tests, size_t count);

/* For a forked child. TSan gives up if a new thread gets the stack of one of the parent's. */
void avoid_parents_stacks(void);

vms_fn script(const char *name);
vms_fn phase(const char *name);
vms_fn region(const char *name);
void enter(const char *name, uintptr_t token);
void call(const char *name);

uint64_t own_cpu_ns(void);

/* Both return the wall time that passed. */
uint64_t burn(uint64_t cpu_ns);
uint64_t doze(uint64_t ns);

#endif
