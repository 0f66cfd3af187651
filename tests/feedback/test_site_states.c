#include "support.h"

enum { MAX_TYPES = 12 };

static vms_site_summary read_site(const vms_site *site) {
    vms_site_summary summary;
    vms_site_read(site, &summary);
    return summary;
}

static void observe(vms_site *site, uint32_t seen, int times) {
    while (times-- > 0)
        vms_observe(site, seen);
}

static vms_site_state check_against(const vms_site *site, const uint32_t exact[MAX_TYPES + 1]) {
    vms_site_summary summary = read_site(site);
    uint32_t total = 0, types = 0, most = 0, listed = 0;
    for (int type = 1; type <= MAX_TYPES; type++) {
        total += exact[type];
        types += exact[type] > 0;
        most = exact[type] > most ? exact[type] : most;
    }
    for (int i = 0; i < VMS_SITE_WIDTH; i++) {
        uint32_t truth = exact[summary.seen[i]];
        assert_in_range(summary.counts[i], types <= 4 ? truth : 1, truth);
        assert_true(truth - summary.counts[i] <= total / 4);
        assert_true(i == 0 || summary.counts[i] <= summary.counts[i - 1]);
        listed += summary.counts[i];
    }
    assert_int_equal(summary.total, total);
    assert_int_equal(summary.other, total - listed);
    if (most > total / 2)
        assert_int_equal(exact[summary.seen[0]], most);

    bool skewed = most * 4 >= total * 3;
    if (types <= 1)
        assert_int_equal(summary.state, types ? VMS_SITE_MONOMORPHIC : VMS_SITE_EMPTY);
    else if (types <= 4)
        assert_int_equal(summary.state,
                         skewed ? VMS_SITE_SKEWED_POLYMORPHIC : VMS_SITE_POLYMORPHIC);
    else if (!skewed)
        assert_int_equal(summary.state, VMS_SITE_MEGAMORPHIC);
    else /* The lower bound misses at most a quarter of the other types' observations. */
        assert_true(summary.state == VMS_SITE_SKEWED_MEGAMORPHIC ||
                    (summary.state == VMS_SITE_MEGAMORPHIC && most * 100 < total * 82));
    return summary.state;
}

TEST(states_agree_with_exact_counts) {
    uint64_t seed = 1;
    int reached[VMS_SITE_SKEWED_MEGAMORPHIC + 1] = {0};
    for (int round = 0; round < 1000; round++) {
        vms_site *site = vms_site_new(1, 1, 1, UINT32_MAX);
        uint32_t exact[MAX_TYPES + 1] = {0};
        uint32_t types = 1 + random_below(&seed, MAX_TYPES);
        reached[check_against(site, exact)]++;
        for (int stretch = 0; stretch < 3; stretch++) {
            uint32_t favourite = 1 + random_below(&seed, types);
            uint32_t bias = random_below(&seed, 101);
            for (uint32_t left = random_below(&seed, 10 << (2 * stretch)); left; left--) {
                uint32_t type =
                    random_below(&seed, 100) < bias ? favourite : 1 + random_below(&seed, types);
                vms_observe(site, type);
                exact[type]++;
                reached[check_against(site, exact)]++;
            }
        }
        vms_site_free(site);
    }
    for (size_t i = 0; i < COUNT_OF(reached); i++)
        assert_true(reached[i] >= 100);
}

TEST(a_late_fifth_type_is_found_when_it_dominates) {
    vms_site *site = vms_site_new(1, 1, 1, 10000);
    for (uint32_t type = 1; type <= 4; type++)
        observe(site, type, 100);
    assert_int_equal(read_site(site).state, VMS_SITE_POLYMORPHIC);
    observe(site, 5, 1199);
    assert_int_equal(read_site(site).state, VMS_SITE_MEGAMORPHIC);
    observe(site, 5, 1);
    vms_site_summary summary = read_site(site);
    assert_int_equal(summary.state, VMS_SITE_SKEWED_MEGAMORPHIC);
    assert_int_equal(summary.seen[0], 5);
    assert_int_equal(summary.counts[0], 1200);
    assert_int_equal(summary.other, 100);
}

TEST(a_target_site_tells_one_target_from_many) {
    vms_site *site = vms_target_site_new(1, 1, 1, 100);
    observe(site, 70, 9);
    assert_int_equal(read_site(site).state, VMS_SITE_MONOMORPHIC);
    assert_int_equal(read_site(site).seen[0], 70);
    observe(site, 71, 1);
    assert_true(read_site(site).state > VMS_SITE_MONOMORPHIC);
}

TEST(a_site_stops_at_its_limit_and_says_so) {
    for (uint32_t last = 1; last <= 2; last++) {
        vms_site *site = vms_site_new(1, 1, 1, 3);
        assert_true(vms_observe(site, 1));
        assert_true(vms_observe(site, 0));
        assert_true(vms_observe(site, 1));
        assert_false(read_site(site).stopped);
        assert_false(vms_observe(site, last));
        assert_false(vms_observe(site, last));
        assert_true(read_site(site).stopped);
        assert_int_equal(read_site(site).total, 3);
    }
}

TEST(rearming_keeps_or_forgets_what_was_seen) {
    vms_site *site = vms_site_new(1, 1, 1, 3);
    observe(site, 1, 10);
    vms_site_rearm(site, 2, false);
    observe(site, 2, 10);
    assert_int_equal(read_site(site).total, 5);
    assert_int_equal(read_site(site).state, VMS_SITE_POLYMORPHIC);
    vms_site_rearm(site, 4, true);
    assert_int_equal(read_site(site).state, VMS_SITE_EMPTY);
    observe(site, 3, 10);
    assert_int_equal(read_site(site).total, 4);
    assert_int_equal(read_site(site).state, VMS_SITE_MONOMORPHIC);
}

enum { TURNS = 100000, TURN = 9 };

static uint32_t type_at(uint32_t step) {
    uint32_t turn = step / TURN;
    return step % TURN < 6 ? 1 + step % TURN : 7 + (uint32_t)__builtin_clz(turn + 1) % 2;
}

static void *observe_in_turns(void *site) {
    for (uint32_t step = 0; vms_observe(site, type_at(step));)
        step++;
    return NULL;
}

TEST(a_concurrent_reader_sees_only_true_lower_bounds) {
    vms_site *site = vms_site_new(1, 1, 1, TURNS * TURN);
    pthread_t observer = spawn(observe_in_turns, site);
    vms_site_summary summary;
    do {
        summary = read_site(site);
        for (int i = 0; i < VMS_SITE_WIDTH && summary.seen[i]; i++) {
            /* Types 1 to 6 are displaced within a turn or two. */
            assert_in_range(summary.counts[i], 1, summary.seen[i] <= 6 ? 8 : TURNS * 3);
            for (int j = 0; j < i; j++)
                assert_int_not_equal(summary.seen[i], summary.seen[j]);
        }
    } while (!summary.stopped);
    pthread_join(observer, NULL);
    assert_int_equal(summary.total, TURNS * TURN);
}

TEST(a_site_takes_one_cache_line) {
    assert_int_equal(sizeof(vms_site), 64);
    for (int i = 0; i < 1000; i++)
        assert_int_equal((uintptr_t)vms_site_new(1, 1, 1, 1) % 64, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_agree_with_exact_counts),
        cmocka_unit_test(a_late_fifth_type_is_found_when_it_dominates),
        cmocka_unit_test(a_target_site_tells_one_target_from_many),
        cmocka_unit_test(a_site_stops_at_its_limit_and_says_so),
        cmocka_unit_test(rearming_keeps_or_forgets_what_was_seen),
        cmocka_unit_test(a_concurrent_reader_sees_only_true_lower_bounds),
        cmocka_unit_test(a_site_takes_one_cache_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
