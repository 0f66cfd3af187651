#include "session.h"

#define AT_EXIT " from live join censuses c on c.id = census where reason = 'exit'"

static void allocate(uintptr_t address, size_t bytes, const char *type, uint32_t flags) {
    if (vms_alloc_wanted(thread, bytes))
        vms_alloc(thread, address, bytes, vms_label_intern(type), 5, flags);
}

static void collect(uintptr_t dead) {
    vms_gc gc = {.size = sizeof gc};
    vms_gc_begin(thread, &gc, 0);
    vms_free(thread, dead, 0, VMS_FREED_BY_COLLECTOR);
    vms_gc_end(thread, &gc);
}

TEST_CASE(a_repeated_report_counts_once_and_a_reused_address_again) {
    start("record=live");
    allocate(16, 8, "Pair", VMS_OBJECT_MAY_REPEAT);
    allocate(16, 8, "Pair", VMS_OBJECT_MAY_REPEAT);
    vms_free(thread, 16, 0, VMS_FREED_DIRECTLY);
    allocate(16, 8, "Pair", VMS_OBJECT_MAY_REPEAT);
    collect(0);
    allocate(16, 8, "Pair", VMS_OBJECT_MAY_REPEAT);
    finish();
    assert_rows("select type, count, bytes from allocations", "Pair|3|24");
    assert_rows("select live.count" AT_EXIT, "1");
}

TEST_CASE(replaced_allocations_are_counted_apart) {
    start("record=live");
    allocate(16, 8, "Pair", 0);
    allocate(0, 8, "Pair", VMS_OBJECT_REPLACED);
    allocate(0, 8, "Pair", VMS_OBJECT_REPLACED);
    finish();
    assert_rows("select count, bytes, replaced from allocations", "1|8|2");
    assert_rows("select live.count" AT_EXIT, "1");
}

TEST_CASE(a_census_tells_mutable_objects_and_unknown_origins) {
    start("record=live");
    enter("maker", 0);
    allocate(16, 8, "Cell", VMS_OBJECT_MUTABLE);
    allocate(32, 100, "Cell", 0);
    allocate(48, 5000000000, "Blob", 0);
    vms_live_adopt(recording, 64, 40, VMS_LABEL_MUTABLE_WORDS, VMS_OBJECT_MUTABLE);
    finish();
    assert_rows("select function, type, live.bytes" AT_EXIT " and mutable order by 2",
                "maker|Cell|8 NULL|mutable words|40");
    assert_rows("select live.bytes" AT_EXIT " and not mutable order by 1", "100 5000000000");
}

TEST_CASE(short_lived_objects_are_in_the_peak_and_their_frees_are_young) {
    host.flags |= VMS_HOST_SHORT_LIVED;
    start("record=live");
    for (uintptr_t round = 1; round <= 3; round++) {
        uintptr_t count = round == 2 ? 20 : 10;
        for (uintptr_t i = 1; i <= count; i++)
            allocate(i * 16, 100, "Pair", 0);
        for (uintptr_t i = 1; i <= count; i++)
            vms_free(thread, i * 16, 0, VMS_FREED_DIRECTLY);
    }
    allocate(16, 7, "Pair", 0);
    finish();
    assert_rows("select reason, count, bytes from censuses order by 1", "exit|1|7 peak|20|2000");
    assert_rows("select type, age, count, bytes from frees", "Pair|young|40|4000");
}

TEST_CASE(frees_have_a_collection_and_an_age) {
    start("record=live,gc");
    for (uintptr_t i = 1; i <= 5; i++)
        allocate(i * 16, i, "Pair", 0);
    vms_free(thread, 80, 0, VMS_FREED_DIRECTLY);
    collect(16);
    collect(32);
    collect(48);
    for (int i = 0; i < 65533; i++)
        collect(0);
    collect(64);
    vms_free(thread, 800, 77, VMS_FREED_DIRECTLY);
    finish();
    assert_rows("select gc, type, age, bytes from frees order by bytes",
                "1|Pair|young|1 2|Pair|survivor|2 3|Pair|old|3 65537|Pair|old|4 "
                "NULL|Pair|young|5 NULL|(untracked)|NULL|77");
    assert_int_equal(number("select count(*) from gcs"), 65537);
}

TEST_CASE(a_collection_keeps_what_is_known_and_no_more) {
    start("record=gc");
    vms_thread *helper = vms_thread_begin(recording, "helper", 0, NULL);
    vms_gc own = {.size = sizeof own}, helped = own;
    vms_gc_begin(thread, &own, VMS_GC_FULL);
    vms_gc_begin(helper, &helped, VMS_GC_FULL | VMS_GC_HELPER);
    uint64_t slept_ns = doze(5 * MS);
    own.promoted_bytes = 0;
    own.cause = vms_label_intern("full heap");
    helped.stolen_roots = 3;
    vms_gc_end(helper, &helped);
    vms_gc_end(thread, &own);
    vms_thread_end(helper);
    finish();
    assert_rows("select seq, triggered, is_full, cause, promoted_bytes, stolen_roots from gcs"
                " order by triggered",
                "1|0|1|NULL|NULL|3 1|1|1|full heap|0|NULL");
    assert_true(number("select min(duration_ns) from gcs") >= (int64_t)slept_ns);
}

TEST_CASE(the_peak_census_is_at_the_peak) {
    start("record=live");
    for (uintptr_t i = 1; i <= 20000; i++) {
        allocate(i * 16, 100, "Pair", 0);
        if (i % 2 == 0)
            vms_free(thread, i * 16, 0, VMS_FREED_DIRECTLY);
    }
    for (uintptr_t i = 1; i <= 20000; i += 2)
        vms_free(thread, i * 16, 0, VMS_FREED_DIRECTLY);
    finish();
    assert_rows("select bytes from censuses where reason = 'peak'", "1000100");
    assert_rows("select bytes from censuses where reason = 'exit'", "0");
}

TEST_CASE(censuses_come_on_request_and_on_a_timer) {
    start("census=0.01");
    allocate(16, 8, "Pair", 0);
    assert_int_equal(vms_census(recording), VMS_OK);
    for (int tries = 0; tries < 1000; tries++) {
        doze(20 * MS);
        load();
        if (number("select count(*) from censuses where reason = 'timer' and bytes"))
            break;
    }
    finish();
    assert_rows("select distinct reason from censuses where bytes = 8 order by 1",
                "exit peak request timer");
}

static size_t grown_size(void *context, uintptr_t address) {
    (void)context;
    return address == 16 ? 1000 : address == 32 ? 100000000 : 0;
}

TEST_CASE(measuring_gives_objects_their_present_size) {
    start("record=live");
    for (uintptr_t i = 1; i <= 3; i++)
        allocate(i * 16, 40, "String", 0);
    vms_live_measure(recording, grown_size, NULL);
    vms_live_measure(recording, grown_size, NULL);
    vms_free(thread, 32, 0, VMS_FREED_DIRECTLY);
    finish();
    assert_rows("select reason, count, bytes from censuses order by 1",
                "exit|2|1040 peak|3|100001040");
}

TEST_CASE(sampled_allocations_are_unbiased_even_in_step_with_the_rate) {
    start("record=live alloc-rate=1024");
    for (uintptr_t i = 1; i <= 100000; i++) {
        allocate(i * 64, 24, "Small", 0);
        allocate(i * 64 + 16, 488, "Medium", 0);
        vms_free(thread, i * 64 + 16, 488, VMS_FREED_DIRECTLY);
        if (i % 100 == 0)
            allocate(i * 64 + 32, 4096, "Large", 0);
    }
    finish();
    assert_sampled_near(number("select count from allocations where type = 'Small'"), 100000, 12);
    assert_sampled_near(number("select bytes from allocations where type = 'Medium'"), 48800000, 3);
    assert_rows("select count, estimated from allocations where type = 'Large'", "1000|1");
    assert_sampled_near(number("select live.bytes" AT_EXIT " and type = 'Small'"), 2400000, 12);
    assert_rows("select type" AT_EXIT " order by 1", "Large Small");
}

TEST_CASE(a_sample_that_the_vm_drops_does_not_pass_to_the_next_allocation) {
    start("alloc-rate=1024");
    for (uintptr_t i = 1; i <= 100000; i++) {
        vms_alloc_wanted(thread, 500);
        allocate(i * 64, 24, "Small", 0);
    }
    finish();
    assert_sampled_near(number("select count from allocations"), 100000, 12);
}

TEST_CASE(a_vm_that_samples_gives_weights_and_its_own_default_rate) {
    host.alloc_rate = 4096;
    start("record=live");
    assert_int_equal(vms_setting_of(recording, VMS_SETTING_ALLOC_RATE), 4096);
    vms_alloc_weighted(thread, 16, 100, 5000, vms_label_intern("Pair"), 1, 0);
    vms_alloc_weighted(thread, 32, 10, 3000, vms_label_intern("Pair"), 1, 0);
    vms_free(thread, 16, 0, VMS_FREED_DIRECTLY);
    finish();
    assert_rows("select count, bytes, estimated from allocations", "350|8000|1");
    assert_rows("select reason, count, bytes from censuses order by 1",
                "exit|300|3000 peak|350|8000");
    start("record=live alloc-rate=0");
    assert_int_equal(vms_setting_of(recording, VMS_SETTING_ALLOC_RATE), 0);
    finish();
}

TEST_CASE(a_late_type_holds_also_for_a_peak_that_has_passed) {
    start("record=live");
    allocate(16, 40, "String", 0);
    allocate(32, 8, "Pair", 0);
    allocate(48, 1 << 25, "Buffer", VMS_OBJECT_PROVISIONAL);
    vms_free(thread, 32, 0, VMS_FREED_DIRECTLY);
    vms_census(recording);
    assert_int_equal(vms_alloc_provisional(thread), 48);
    vms_alloc_amend(thread, vms_label_intern("String"), VMS_OBJECT_PART);
    finish();
    assert_rows("select type, count, bytes from allocations order by 1",
                "Pair|1|8 String|1|33554472");
    assert_rows("select type, live.count, live.bytes from live join censuses on census = id"
                " where reason = 'peak' order by 1",
                "Pair|1|8 String|1|33554472");
}

TEST_CASE(allocations_are_no_longer_wanted_after_the_stop) {
    start("alloc-rate=1K");
    vms_stop(recording);
    int wanted = 0;
    for (uintptr_t i = 1; i <= 1000; i++)
        if (vms_alloc_wanted(thread, 100)) {
            vms_alloc(thread, i * 128, 100, VMS_LABEL_WORDS, 1, 0);
            wanted++;
        }
    assert_in_range(wanted, 0, 1);
}

TEST_CASE(a_collection_with_no_size_is_a_loss_and_leaves_no_phase_open) {
    start("record=gc");
    vms_gc gc = {0};
    vms_gc_begin(thread, &gc, 0);
    vms_gc_end(thread, &gc);
    call("after");
    finish();
    assert_string_equal(paths(), "after|1");
    assert_int_equal(lost("collections whose*"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_repeated_report_counts_once_and_a_reused_address_again),
        TEST(replaced_allocations_are_counted_apart),
        TEST(a_census_tells_mutable_objects_and_unknown_origins),
        TEST(short_lived_objects_are_in_the_peak_and_their_frees_are_young),
        TEST(frees_have_a_collection_and_an_age),
        TEST(a_collection_keeps_what_is_known_and_no_more),
        TEST(the_peak_census_is_at_the_peak),
        TEST(censuses_come_on_request_and_on_a_timer),
        TEST(measuring_gives_objects_their_present_size),
        TEST(sampled_allocations_are_unbiased_even_in_step_with_the_rate),
        TEST(a_sample_that_the_vm_drops_does_not_pass_to_the_next_allocation),
        TEST(a_vm_that_samples_gives_weights_and_its_own_default_rate),
        TEST(a_late_type_holds_also_for_a_peak_that_has_passed),
        TEST(allocations_are_no_longer_wanted_after_the_stop),
        TEST(a_collection_with_no_size_is_a_loss_and_leaves_no_phase_open),
    };
    return run_statistical_tests("memory", tests);
}
