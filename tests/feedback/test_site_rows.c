#include "record/feedback/site_table.h"
#include "support.h"

/* Each row starts with its slot. */
static uint64_t slot_of(vms__span *row) { return vms__take_number(row); }

static written changes(void) { return rows_from(vms__sites_write, VMS__CHUNK_SITES); }

TEST(only_sites_that_changed_are_written) {
    assert_int_equal(rows_from(vms__sites_begin, VMS__CHUNK_SITES).count, 0);
    vms_site *idle = vms_site_new(7, 8, 9, 5);
    vms_site *busy = vms_target_site_new(10, 11, 12, 2);
    assert_int_equal(changes().count, 2);
    assert_int_equal(changes().count, 0);
    vms_observe(busy, 30);
    vms_observe(busy, 30);
    written found = changes();
    assert_int_equal(found.count, 1);
    slot_of(found.rows);
    assert_numbers(found.rows, VMS__SITE_TARGET | VMS__SITE_STOPPED, 10, 11, 12, 0, 30, 2, 0);
    vms__sites_end();
    vms_site_free(idle);
    vms_site_free(busy);
}

TEST(an_ended_site_is_written_before_the_next_in_its_slot) {
    rows_from(vms__sites_begin, VMS__CHUNK_SITES);
    vms_site *site = vms_site_new(1, 2, 3, 9);
    vms_observe(site, 4);
    vms_site_rearm(site, 9, true);
    vms_observe(site, 5);
    vms_site_free(site);
    site = vms_site_new(6, 7, 8, 9);
    written found = changes();
    assert_int_equal(found.count, 3);
    uint64_t slot = slot_of(&found.rows[0]);
    assert_numbers(&found.rows[0], VMS__SITE_FINAL, 1, 2, 3, 0, 4, 1);
    assert_numbers(&found.rows[1], slot, VMS__SITE_FINAL, 1, 2, 3, 0, 5, 1);
    assert_numbers(&found.rows[2], slot, 0, 6, 7, 8, 0, 0, 0);
    vms__sites_end();
    vms_site_free(site);
}

TEST(what_a_site_saw_before_the_stream_is_its_baseline) {
    vms_site *site = vms_site_new(1, 2, 3, 9);
    vms_observe(site, 4);
    written found = rows_from(vms__sites_begin, VMS__CHUNK_SITES);
    assert_int_equal(found.count, 1);
    slot_of(found.rows);
    assert_numbers(found.rows, VMS__SITE_BASELINE, 1, 2, 3, 0, 4, 1);
    assert_int_equal(changes().count, 0);
    vms__sites_end();
    vms_site_free(site);
}

TEST(time_spent_observing_is_reported_and_outlives_the_site) {
    rows_from(vms__sites_begin, VMS__CHUNK_SITES);
    uint64_t before = vms_observe_time_ns();
    vms_site *site = vms_site_new(1, 2, 3, 100000);
    while (vms_observe(site, 4))
        continue;
    uint64_t spent = vms_observe_time_ns() - before;
    assert_true(spent > 1000);
    vms_site_free(site);
    written found = rows_from(vms__sites_write, VMS__CHUNK_COUNTERS);
    assert_int_equal(found.count, 1);
    assert_numbers(found.rows, spent);
    assert_text(found.rows, "types");
    assert_text(found.rows, "observe_time");
    vms__sites_end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_sites_that_changed_are_written),
        cmocka_unit_test(an_ended_site_is_written_before_the_next_in_its_slot),
        cmocka_unit_test(what_a_site_saw_before_the_stream_is_its_baseline),
        cmocka_unit_test(time_spent_observing_is_reported_and_outlives_the_site),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
