#include "record/feedback/counters.h"
#include "record/feedback/histograms.h"
#include "support.h"

enum { THREADS = 4, ADDITIONS = 100000 };

static written counter_rows(void) { return rows_from(vms__counters_write, VMS__CHUNK_COUNTERS); }

TEST(a_deopt_counter_appears_once_it_is_added_to) {
    assert_int_equal(counter_rows().count, 0);
    vms_deopt_add(VMS_DEOPT_FRAMES, 3);
    written found = counter_rows();
    assert_int_equal(found.count, 1);
    assert_numbers(found.rows, 3);
    assert_text(found.rows, "deopt");
    assert_text(found.rows, "frames");
    vms_counter_group_enable("deopt", false);
}

TEST(a_stream_holds_only_what_was_added_during_it) {
    vms_counter *misses = vms_counter_intern("cache", "misses", "Lookups that missed", "count");
    vms_count(misses, 100);
    vms__counters_begin();
    for (uint64_t amount = 0; amount < 3; amount++) {
        vms_count(misses, amount);
        written found = counter_rows();
        assert_int_equal(found.count, 1);
        assert_numbers(found.rows, amount);
        assert_text(found.rows, "cache");
        assert_text(found.rows, "misses");
        assert_text(found.rows, "Lookups that missed");
        assert_text(found.rows, "count");
        assert_int_equal(counter_rows().count, 0);
    }
}

TEST(a_group_that_is_off_counts_nothing) {
    vms_counter *early = vms_counter_intern("switched", "early", "", "count");
    vms_counter_group_enable("switched", false);
    vms_counter *late = vms_counter_intern("switched", "late", "", "count");
    for (uint64_t expected = 0; expected < 2; expected++) {
        vms_count(early, 1);
        vms_count(late, 1);
        assert_int_equal(vms_counter_value(early), expected);
        assert_int_equal(vms_counter_value(late), expected);
        vms_counter_group_enable("switched", true);
    }
}

TEST(histogram_buckets_follow_their_scale) {
    static const uint64_t values[] = {0, 1, 2, 3, 4, 7, 8, UINT64_MAX};
    static const uint64_t expected[][5] = {
        [VMS_SCALE_LINEAR] = {1, 1, 1, 1, 4}, [VMS_SCALE_LOG2] = {1, 1, 2, 2, 2}};
    for (vms_scale scale = VMS_SCALE_LINEAR; scale <= VMS_SCALE_LOG2; scale++) {
        vms_histogram *histogram = vms_histogram_intern(scale ? "log" : "linear", scale, 5);
        for (size_t i = 0; i < COUNT_OF(values); i++)
            vms_histogram_add(histogram, values[i]);
        uint64_t counts[5];
        assert_int_equal(vms_histogram_read(histogram, counts, 5, false), 5);
        assert_memory_equal(counts, expected[scale], sizeof counts);
    }
    assert_null(vms_histogram_intern("none", VMS_SCALE_LINEAR, 0));
    assert_null(vms_histogram_intern("huge", VMS_SCALE_LINEAR, 4097));
}

TEST(resetting_a_histogram_leaves_the_profile_alone) {
    vms_histogram *depths = vms_histogram_intern("depths", VMS_SCALE_LINEAR, 8);
    vms_histogram_add(depths, 1);
    vms__histograms_begin();
    vms_histogram_add(depths, 2);
    assert_int_equal(vms_histogram_read(depths, NULL, 0, true), 8);
    written found = rows_from(vms__histograms_write, VMS__CHUNK_HISTOGRAMS);
    assert_int_equal(found.count, 2);
    assert_numbers(&found.rows[0], VMS_SCALE_LINEAR, 8);
    assert_text(&found.rows[0], "depths");
    assert_numbers(&found.rows[1], 2, 1);
}

static atomic_int finished;

static void *add_many(void *unused) {
    vms_counter *counter = vms_counter_intern("threads", "shared", "", "count");
    vms_histogram *histogram = vms_histogram_intern("shared", VMS_SCALE_LINEAR, 1);
    for (int i = 0; i < ADDITIONS; i++) {
        vms_count(counter, 2);
        vms_histogram_add(histogram, 0);
    }
    finished++;
    return unused;
}

TEST(four_threads_lose_nothing_even_across_resets) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = spawn(add_many, NULL);
    vms_histogram *histogram = vms_histogram_intern("shared", VMS_SCALE_LINEAR, 1);
    uint64_t total = 0;
    for (bool last = false; !last;) {
        last = finished == THREADS;
        uint64_t count;
        vms_histogram_read(histogram, &count, 1, true);
        total += count;
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(total, THREADS * ADDITIONS);
    assert_int_equal(vms_counter_value(vms_counter_intern("threads", "shared", "", "count")),
                     2 * THREADS * ADDITIONS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deopt_counter_appears_once_it_is_added_to),
        cmocka_unit_test(a_stream_holds_only_what_was_added_during_it),
        cmocka_unit_test(a_group_that_is_off_counts_nothing),
        cmocka_unit_test(histogram_buckets_follow_their_scale),
        cmocka_unit_test(resetting_a_histogram_leaves_the_profile_alone),
        cmocka_unit_test(four_threads_lose_nothing_even_across_resets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
