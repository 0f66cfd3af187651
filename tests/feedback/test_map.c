#include "support.h"

enum { KEYS = 600, SUBKEYS = 2 };

typedef uint64_t reference[KEYS + 1][SUBKEYS];

static void assert_agrees(const vms_map *map, reference values) {
    for (uintptr_t key = 1; key <= KEYS; key++)
        for (uintptr_t subkey = 0; subkey < SUBKEYS; subkey++)
            assert_int_equal(vms_map_get(map, key, subkey), values[key][subkey]);
}

static bool survives(uint64_t value) { return value % 7 != 0; }

static uintptr_t moved(uintptr_t key) { return (key + 41) % KEYS + 1; }

static bool collect(void *visits, vms_map_entry *entry) {
    ++*(int *)visits;
    entry->key = moved(entry->key);
    return survives(entry->value);
}

static void collect_both(vms_map *map, reference values) {
    reference after = {{0}};
    int entries = 0, visits = 0;
    for (uintptr_t key = 1; key <= KEYS; key++) {
        for (uintptr_t subkey = 0; subkey < SUBKEYS; subkey++) {
            entries += values[key][subkey] != 0;
            after[moved(key)][subkey] = survives(values[key][subkey]) ? values[key][subkey] : 0;
        }
    }
    vms_map_visit(map, collect, &visits);
    assert_int_equal(visits, entries);
    memcpy(values, after, sizeof after);
}

TEST(the_map_agrees_with_an_array_through_puts_removals_and_moves) {
    uint64_t seed = 1;
    vms_map map = {0};
    reference values = {{0}};
    for (uint64_t step = 1; step <= 100000; step++) {
        uintptr_t key = 1 + random_below(&seed, KEYS), subkey = random_below(&seed, SUBKEYS);
        if (random_below(&seed, 3)) {
            assert_true(vms_map_put(&map, key, subkey, step));
            values[key][subkey] = step;
        } else {
            assert_int_equal(vms_map_remove(&map, key, subkey), values[key][subkey]);
            values[key][subkey] = 0;
        }
        if (step % 500 == 0)
            collect_both(&map, values);
        if (step % 250 == 0)
            assert_agrees(&map, values);
    }
    vms_map_clear(&map);
    assert_agrees(&map, (reference){{0}});
}

static bool move_to_one(void *visits, vms_map_entry *entry) {
    ++*(int *)visits;
    entry->key = 1;
    return true;
}

TEST(entries_that_move_to_one_key_become_one) {
    vms_map map = {0};
    for (uintptr_t key = 1; key <= 20; key++)
        vms_map_put(&map, key, 0, 5);
    int visits = 0;
    vms_map_visit(&map, move_to_one, &visits);
    assert_int_equal(vms_map_remove(&map, 1, 0), 5);
    vms_map_visit(&map, move_to_one, &visits);
    assert_int_equal(visits, 20);
    vms_map_clear(&map);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_map_agrees_with_an_array_through_puts_removals_and_moves),
        cmocka_unit_test(entries_that_move_to_one_key_become_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
