#include "record/feedback/observations.h"
#include "support.h"

static vms_observation intern(uintptr_t class_pointer, vms_label name, uint32_t shape,
                              uint32_t flags) {
    return vms_observation_intern(&(vms_type){class_pointer, name, shape, flags}, NULL);
}

TEST(a_stream_gets_each_definition_once) {
    vms_observation id = intern(0x10, 20, 30, VMS_TYPE_EMBEDDED);
    for (int stream = 0; stream < 2; stream++) {
        vms__observations_begin();
        written found = rows_from(vms__observations_write, VMS__CHUNK_OBSERVATIONS);
        assert_int_equal(found.count, 1);
        assert_numbers(found.rows, id, 20, 30, VMS_TYPE_EMBEDDED);
        assert_int_equal(rows_from(vms__observations_write, VMS__CHUNK_OBSERVATIONS).count, 0);
    }
}

TEST(each_field_tells_observations_apart) {
    vms_observation first = intern(1, 1, 1, 1);
    assert_int_equal(intern(2, 1, 1, 1), first + 1);
    assert_int_equal(intern(1, 2, 1, 1), first + 2);
    assert_int_equal(intern(1, 1, 2, 1), first + 3);
    assert_int_equal(intern(1, 1, 1, 2), first + 4);
    assert_int_equal(intern(1, 1, 1, 1), first);
    vms_type type;
    assert_false(vms_observation_get(0, &type));
    assert_false(vms_observation_get(first + 5, &type));
}

TEST(a_barrier_is_needed_only_when_a_class_is_first_stored) {
    bool needed;
    vms_observation_intern(&(vms_type){.class_pointer = 0x500}, &needed);
    assert_true(needed);
    vms_observation_intern(&(vms_type){.class_pointer = 0x500}, &needed);
    assert_false(needed);
    vms_observation_intern(&(vms_type){.name = 500}, &needed);
    assert_false(needed);
}

/* Even classes slide to where their neighbour was, and odd ones die. */
static uintptr_t compact(void *context, uintptr_t pointer, vms_pointer_role role) {
    (void)context;
    assert_int_equal(role, VMS_POINTER_CLASS);
    return pointer % 2 ? 0 : pointer + 1;
}

TEST(observations_follow_classes_that_move_or_die) {
    enum { BASE = 0x10000, CLASSES = 500 };
    vms_observation ids[CLASSES];
    for (uintptr_t i = 0; i < CLASSES; i++)
        ids[i] = intern(BASE + i, 7, 0, 0);
    vms__observations_visit(compact, NULL);
    for (uintptr_t i = 0; i < CLASSES; i += 2) {
        assert_int_equal(intern(BASE + i + 1, 7, 0, 0), ids[i]);
        assert_true(intern(BASE + i, 7, 0, 0) > ids[CLASSES - 1]);
        vms_type dead;
        assert_true(vms_observation_get(ids[i + 1], &dead));
        assert_int_equal(dead.class_pointer, 0);
        assert_int_equal(dead.name, 7);
    }
    assert_true(intern(0, 7, 0, 0) > ids[CLASSES - 1]);
}

static bool is_immediate(void *context, const vms_type *type) {
    (void)context;
    return type->flags & VMS_TYPE_IMMEDIATE;
}

TEST(a_predicate_must_hold_for_all_that_a_site_saw) {
    vms_site *site = vms_site_new(1, 1, 1, 100);
    assert_false(vms_site_all(site, is_immediate, NULL));
    for (vms_label name = 1; name <= 5; name++) {
        vms_observe(site, intern(0, name, 0, VMS_TYPE_IMMEDIATE));
        assert_int_equal(vms_site_all(site, is_immediate, NULL), name <= VMS_SITE_WIDTH);
    }
    vms_site_rearm(site, 100, true);
    vms_observe(site, intern(0, 1, 0, VMS_TYPE_IMMEDIATE));
    vms_observe(site, intern(0, 1, 0, 0));
    assert_false(vms_site_all(site, is_immediate, NULL));
}

TEST(types_past_the_limit_get_no_id_and_are_reported) {
    vms_observation last = 0;
    for (uintptr_t class_pointer = 1 << 24; last < 1 << 20; class_pointer += 8) {
        last = intern(class_pointer, 1, 0, 0);
        assert_int_not_equal(last, 0);
    }
    assert_int_equal(intern(3, 3, 3, 3), 0);
    assert_int_not_equal(intern(1 << 24, 1, 0, 0), 0);
    written losses = rows_from(vms__observations_write, VMS__CHUNK_LOSSES);
    assert_int_equal(losses.count, 1);
    assert_numbers(losses.rows, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_gets_each_definition_once),
        cmocka_unit_test(each_field_tells_observations_apart),
        cmocka_unit_test(a_barrier_is_needed_only_when_a_class_is_first_stored),
        cmocka_unit_test(observations_follow_classes_that_move_or_die),
        cmocka_unit_test(a_predicate_must_hold_for_all_that_a_site_saw),
        cmocka_unit_test(types_past_the_limit_get_no_id_and_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
