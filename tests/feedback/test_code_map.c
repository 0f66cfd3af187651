#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static vms_fn owner_of(uintptr_t address) {
    vms_location found;
    return vms_code_find(address, &found) ? found.fn : 0;
}

TEST(code_owns_exactly_its_bytes) {
    assert_true(vms_code_add(100, 10, 7, VMS_TIER_JIT));
    vms_location found;
    assert_true(vms_code_find(109, &found));
    assert_int_equal(found.tier, VMS_TIER_JIT);
    assert_int_equal(owner_of(100), 7);
    assert_int_equal(owner_of(99), 0);
    assert_int_equal(owner_of(110), 0);
    vms_code_remove(101);
    assert_int_equal(owner_of(101), 7);
    vms_code_remove(100);
    assert_int_equal(owner_of(101), 0);
}

TEST(new_code_displaces_all_that_it_overlaps) {
    for (vms_fn fn = 1; fn <= 4; fn++)
        vms_code_add(200 + fn * 10, 10, fn, VMS_TIER_JIT);
    vms_code_add(229, 2, 9, VMS_TIER_JIT);
    static const vms_fn expected[][2] = {{219, 1}, {220, 0}, {230, 9}, {231, 0}, {240, 4}};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(owner_of(expected[i][0]), expected[i][1]);
}

TEST(code_can_move_onto_its_own_old_place) {
    vms_code_add(300, 10, 5, VMS_TIER_JIT);
    assert_false(vms_code_move(301, 400));
    assert_true(vms_code_move(300, 305));
    assert_int_equal(owner_of(304), 0);
    assert_int_equal(owner_of(314), 5);
}

TEST(spans_give_lines_and_inlined_frames_wherever_the_code_moves) {
    vms_location own[] = {{7, VMS_TIER_JIT, 10}};
    vms_location inlined[] = {{8, VMS_TIER_JIT_INLINED, 21}, {7, VMS_TIER_JIT, 11}};
    const vms_code_span spans[] = {{4, own, 1}, {8, inlined, 2}, {12, NULL, 0}};
    assert_true(vms_code_add_spans(500, 16, 7, VMS_TIER_JIT, spans, COUNT_OF(spans)));
    own[0].line = inlined[0].line = 99;
    assert_true(vms_code_move(500, 502));

    static const uint32_t expected[][4] = {/* Offset, depth, innermost line, outermost line. */
                                           {3, 1, 0, 0},
                                           {4, 1, 10, 10},
                                           {8, 2, 21, 11},
                                           {11, 2, 21, 11},
                                           {12, 1, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        vms_location innermost, outermost;
        assert_int_equal(vms_code_frames(502 + expected[i][0], &innermost, 1), expected[i][1]);
        assert_true(vms_code_find(502 + expected[i][0], &outermost));
        assert_int_equal(innermost.line, expected[i][2]);
        assert_int_equal(outermost.line, expected[i][3]);
        assert_int_equal(outermost.fn, 7);
    }
    assert_false(
        vms_code_add_spans(502, 16, 9, VMS_TIER_JIT, (vms_code_span[]){spans[1], spans[0]}, 2));
    assert_int_equal(owner_of(502), 7);
    assert_true(vms_code_add_spans(510, 16, 9, VMS_TIER_JIT, spans, 1));
    assert_int_equal(vms_code_frames(502, NULL, 0), 0);
    vms_code_remove(510);
    assert_int_equal(vms_code_frames(514, NULL, 0), 0);
}

enum { STABLE = 1 << 20, CHURN = 1 << 10 };

static atomic_bool done;
static atomic_int searches, mistakes;

static void *search(void *unused) {
    for (uintptr_t i = 0; !done; i++, searches++) {
        vms_fn churned = owner_of(CHURN + i % 512 * 16);
        mistakes += owner_of(STABLE) != 1 || (churned && churned != 2 + i % 512);
    }
    return unused;
}

static pthread_t start_searching(void) {
    done = false;
    searches = 0;
    vms_code_add(STABLE, 16, 1, VMS_TIER_JIT);
    pthread_t reader = spawn(search, NULL);
    while (!searches)
        continue;
    return reader;
}

TEST(searches_stay_right_while_the_map_changes) {
    pthread_t reader = start_searching();
    uint64_t seed = 1;
    uint64_t deadline = vms_now_ns() + 300000000;
    for (int step = 0; step < 300 || vms_now_ns() < deadline; step++) {
        uint32_t i = random_below(&seed, 512);
        if (step % 3)
            vms_code_add(CHURN + i * 16, 16, 2 + i, VMS_TIER_JIT);
        else
            vms_code_remove(CHURN + i * 16);
    }
    done = true;
    pthread_join(reader, NULL);
    assert_int_equal(mistakes, 0);
}

TEST(a_child_forked_during_a_search_can_change_the_map) {
    pthread_t reader = start_searching();
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (!child) {
            alarm(60);
            execl(vms_code_add(8, 1, 3, VMS_TIER_JIT) && owner_of(8) == 3 ? "/bin/true"
                                                                          : "/bin/false",
                  "child", NULL);
            _exit(1);
        }
        int status;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
    }
    done = true;
    pthread_join(reader, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_owns_exactly_its_bytes),
        cmocka_unit_test(new_code_displaces_all_that_it_overlaps),
        cmocka_unit_test(code_can_move_onto_its_own_old_place),
        cmocka_unit_test(spans_give_lines_and_inlined_frames_wherever_the_code_moves),
        cmocka_unit_test(searches_stay_right_while_the_map_changes),
        cmocka_unit_test(a_child_forked_during_a_search_can_change_the_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
