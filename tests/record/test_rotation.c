/* Streams that rotation begins. They all go to one file here, where each must stand alone. */
#include <string.h>

#include "format/packed_samples.h"
#include "record/output/writer.h"
#include "session.h"
#include "stream/scan.h"

enum { DEPTH = 20, STRETCHES = 8 };

static vms_location stacks[STRETCHES][DEPTH];
static const vms_location *current_stack;

static bool walk_stack(G_GNUC_UNUSED void *context, G_GNUC_UNUSED vms_thread *walked,
                       vms_walk *walk) {
    const vms_location *stack = __atomic_load_n(&current_stack, __ATOMIC_ACQUIRE);
    walk->depth = stack ? DEPTH : 0;
    if (stack)
        memcpy(walk->frames, stack, sizeof *stacks);
    return true;
}

static void work_in_new_code(int stretch) {
    for (int i = 0; i < DEPTH; i++) {
        g_autofree char *name = g_strdup_printf("code %d.%d", stretch, i);
        stacks[stretch][i] = (vms_location){script(name), VMS_TIER_INTERP, 7};
    }
    __atomic_store_n(&current_stack, stacks[stretch], __ATOMIC_RELEASE);
    burn(25 * MS);
}

TEST_CASE(each_stream_has_the_whole_allowance_of_call_paths) {
    host.walk_stack = walk_stack;
    uint64_t before_ns = own_cpu_ns();
    start("record=samples rotate=86400 max-nodes=70");
    vms_span_begin(thread, region("request"));
    for (int stretch = 0; stretch < STRETCHES; stretch++) {
        work_in_new_code(stretch);
        vms__writer_rotate(recording);
    }
    uint64_t used_ns = own_cpu_ns() - before_ns;
    finish();
    assert_rows("select count(*) from losses", "0");
    assert_rows("select count(*) from functions where function in ('(lost)', '')", "0");
    assert_int_equal(
        number("select count(distinct function) from functions where function like 'code %'"),
        STRETCHES * DEPTH);
    assert_true(figure("request", "total_cpu_ns") >=
                figure("code 7.19", "total_cpu_ns") + figure("code 0.19", "total_cpu_ns"));
    assert_in_range(number("select sum(self_cpu_ns) from nodes where thread in "
                           "(select id from threads where name = 'main') and function_id not in "
                           "(select id from functions where function = '(profiler)')"),
                    STRETCHES * 25 * MS, used_ns + 5 * MS);
}

static uint64_t any_width(GRand *random) {
    return ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >>
           g_rand_int_range(random, 0, 64);
}

TEST_CASE(packed_rows_come_back_as_they_were_and_a_cut_loses_only_the_last) {
    enum { ROWS = 300 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree vms__sample_row *given = g_new0(vms__sample_row, ROWS + 1);
    vms__encoder plain = {0}, packed = {0};
    for (size_t i = 1; i <= ROWS; i++) {
        uint64_t words[sizeof *given / sizeof(uint64_t)];
        for (size_t j = 0; j < G_N_ELEMENTS(words); j++)
            words[j] = g_rand_boolean(random) ? any_width(random) : 0;
        memcpy(&given[i], i % 3 ? (void *)words : &given[i / 2], sizeof *given);
        vms__row_begin(&plain);
        vms__sample_row_put(&plain, &given[i], &given[i - 1]);
        vms__row_end(&plain);
    }
    vms__samples_pack(&packed, 1, given + 1, ROWS);
    vms__scanner scanner = vms__scan_begin(packed.bytes, packed.size);
    vms__chunk chunk;
    assert_true(vms__scan_next(&scanner, &chunk));
    for (size_t cut = 0; cut < 100; cut++) {
        g_autofree void *storage = NULL;
        vms__span back =
            vms__samples_plain((vms__span){chunk.payload.at, chunk.payload.end - cut}, &storage);
        assert_in_range(back.end - back.at, cut ? plain.end / 2 : plain.end, plain.end - !!cut);
        assert_memory_equal(back.at, plain.bytes, (size_t)(back.end - back.at));
    }
    g_free(plain.bytes);
    g_free(packed.bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_stream_has_the_whole_allowance_of_call_paths),
        TEST(packed_rows_come_back_as_they_were_and_a_cut_loses_only_the_last)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
