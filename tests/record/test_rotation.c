/* Streams that rotation begins. They all go to one file here, where each must stand alone. */
#include <pthread.h>
#include <string.h>

#include "format/packed_rows.h"
#include "format/packed_samples.h"
#include "record/output/silence.h"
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

static vms_fn held_fn;

static void renew_held(G_GNUC_UNUSED void *context) { vms_fn_renew(held_fn); }

static const vms_lessee lessee = {.renew_all = renew_held};

static vms_fn lease(const char *kind, int number) {
    g_autofree char *name = g_strdup_printf("%s %d", kind, number);
    g_autofree char *file = g_strdup_printf("%s-%d.lua", kind, number);
    return vms_fn_lease(&lessee, name, file, 1);
}

static void report_compilation(vms_fn fn) {
    vms_jit_report(recording, &(vms_jit_event){sizeof(vms_jit_event), VMS_JIT_COMPILED, .fn = fn});
}

TEST_CASE(the_ids_of_unloaded_code_are_used_again_and_each_stream_has_the_right_names) {
    enum { LOADS = 40 };
    start("record=samples,jit rotate=86400");
    held_fn = lease("held", 0);
    vms_fn interned = lease("interned", 0), kept = lease("kept", 0), first = lease("unloaded", 0);
    assert_int_equal(vms_fn_intern(VMS_KIND_SCRIPT, "interned 0", "interned-0.lua", 1), interned);
    vms_fn_keep(kept);
    for (int load = 1; load <= LOADS; load++) {
        vms_fn fn = lease("unloaded", load);
        assert_in_range(fn, first, first + 8);
        report_compilation(fn);
        vms__writer_rotate(recording);
    }
    assert_string_equal(vms_fn_get(held_fn).name, "held 0");
    assert_string_equal(vms_fn_get(interned).file, "interned-0.lua");
    assert_string_equal(vms_fn_get(kept).name, "kept 0");
    finish();
    assert_int_equal(number("select count(distinct function) from functions where function like "
                            "'unloaded %' and file = replace(function, ' ', '-') || '.lua'"),
                     LOADS);
    assert_rows("select count(*) from functions where function in ('(lost)', '')", "0");
}

TEST_CASE(a_live_object_keeps_the_name_of_unloaded_code) {
    start("record=samples,live rotate=86400");
    vms_locate(thread, &(vms_location){lease("maker", 0), VMS_TIER_INTERP, 3}, 1);
    vms_alloc(thread, 0x1000, 64, VMS_LABEL_BYTES, 3, 0);
    for (int load = 0; load < STRETCHES; load++) {
        lease("other", load);
        vms__writer_rotate(recording);
    }
    finish();
    assert_rows("select distinct function from live", "maker 0");
}

/* The writer or the service thread may be in the way of any one probe. */
static void locate_until_replanted(const vms_location *stack, size_t depth) {
    do
        vms_locate(thread, stack, depth);
    while (VMS__PEEK(thread->is_overgrown));
}

enum { FRAMES = 150 };

/* Enough new paths for the next rotation to ask for a new tree. */
static void locate_in_new_code(vms_location stack[static FRAMES], int load) {
    for (int i = 0; i < FRAMES; i++)
        stack[i] = (vms_location){lease("loaded", load * FRAMES + i), VMS_TIER_INTERP, 5};
    locate_until_replanted(stack, FRAMES);
}

static void assert_nothing_is_lost(void) {
    assert_rows("select what from losses", "");
    assert_rows("select count(*) from functions where function in ('(lost)', '')", "0");
}

TEST_CASE(the_paths_and_names_of_events_in_unloaded_code_do_not_pile_up) {
    enum { LOADS = 30 };
    start("record=samples,jit,locks,gc rotate=86400 max-nodes=2000");
    /* The ids run out on the way, as they would after years. */
    vms__masking_lock(&recording->writer.lock);
    thread->id_base = INT32_MAX - 5 * FRAMES;
    thread->written_nodes = 1;
    vms__masking_unlock(&recording->writer.lock);
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    for (int load = 0; load < LOADS; load++) {
        vms_location stack[FRAMES];
        vms_span_begin(thread, region("request"));
        locate_in_new_code(stack, load);
        for (int i = 0; i < FRAMES; i++)
            g_hash_table_add(ids, GUINT_TO_POINTER(stack[i].fn));
        vms_lock_wait(thread, vms_label_intern("lock"), MS);
        vms_locate(thread, stack, FRAMES);
        vms_jit(thread, &(vms_jit_event){sizeof(vms_jit_event), VMS_JIT_COMPILED, .line = 5});
        vms_task *task = vms_task_new(thread, stack[0].fn, 0);
        vms_task_enter(thread, task);
        vms_task_await(thread, stack, FRAMES);
        vms_task_free(task);
        vms_span_end(thread, region("request"));
        vms__writer_rotate(recording);
    }
    finish();
    assert_nothing_is_lost();
    assert_in_range(g_hash_table_size(ids), FRAMES, LOADS / 2 * FRAMES);
    assert_rows("select count(distinct function), sum(waits) from locks where site_line = 5",
                "30|30");
    assert_rows("select count(distinct function), sum(count) from compilations", "30|30");
    assert_rows("select count(distinct entry) from tasks where entry like 'loaded %'", "30");
}

TEST_CASE(a_new_tree_takes_over_what_has_not_been_written_and_what_goes_on) {
    start("record=samples,locks,live rotate=86400 flush=86400");
    vms_location stack[FRAMES], waiting = {lease("waiting", 0), VMS_TIER_INTERP, 9},
                                making = {lease("making", 0), VMS_TIER_INTERP, 3};
    vms_task *task = vms_task_new(thread, script("entry"), 0);
    vms_task_enter(thread, task);
    vms_span_begin(thread, region("request"));
    vms_task_await(thread, &waiting, 1);
    vms_locate(thread, &making, 1);
    vms_alloc(thread, 0x1000, 64, VMS_LABEL_BYTES, 3, 0);
    for (int load = 0; load < STRETCHES; load++) {
        locate_in_new_code(stack, 2 * load);
        locate_in_new_code(stack, 2 * load + 1);
        vms_locate(thread, &making, 1);
        vms_alloc(thread, 0x2000, 16, VMS_LABEL_BYTES, 3, VMS_OBJECT_PROVISIONAL);
        vms_locate(thread, &waiting, 1);
        vms__writer_rotate(recording);
        /* In every other stream, the old tree is written before it is replaced. */
        if (load % 2)
            vms_flush(recording);
        vms_lock_wait(thread, vms_label_intern("lock"), MS);
        uint32_t base = thread->id_base;
        locate_until_replanted(&making, 1);
        assert_true(thread->id_base > base);
        assert_in_range(thread->tree.count, 1, 10);
        vms_alloc_amend(thread, VMS_LABEL_STRINGS, 0);
        vms_free(thread, 0x2000, 16, VMS_FREED_DIRECTLY);
    }
    vms_task_enter(thread, task);
    vms_span_end(thread, region("request"));
    vms_task_finish(thread);
    vms_task_free(task);
    finish();
    assert_nothing_is_lost();
    assert_rows("select distinct function, site_line from live", "making 0|3");
    assert_rows("select function, site_line, sum(waits) from locks group by 1, 2", "waiting 0|9|8");
    assert_rows("select function, type, sum(count) from allocations group by 1, 2 order by 2",
                "making 0|bytes|1 making 0|strings|8");
    assert_rows("select distinct function, site_line from instance_parts where state = 'await'",
                "waiting 0|9");
}

TEST_CASE(a_task_that_is_named_after_its_tree_has_gone_is_still_counted) {
    start("record=samples rotate=86400");
    vms_location stack[FRAMES];
    locate_in_new_code(stack, 0);
    vms_task *task = vms_task_new(thread, 0, VMS_TASK_NAMED_LATER);
    vms__writer_rotate(recording);
    locate_until_replanted(NULL, 0);
    vms_task_name(thread, task, script("late"));
    vms_task_free(task);
    finish();
    assert_rows("select entry, count from tasks", "late|1");
    assert_int_equal(lost("*made tasks*"), 1);
}

static void *rotate_often(void *is_done) {
    while (!__atomic_load_n((bool *)is_done, __ATOMIC_RELAXED)) {
        vms__writer_rotate(recording);
        doze(2 * MS);
    }
    return NULL;
}

TEST_CASE(trees_are_replaced_beside_the_sampler_and_the_writer_with_no_event_lost) {
    enum { REPLACEMENTS = 12 };
    host.walk_stack = walk_stack;
    start("record=samples,locks,live rotate=86400 rate=5000");
    work_in_new_code(0);
    bool is_done = false;
    pthread_t rotator;
    assert_int_equal(pthread_create(&rotator, NULL, rotate_often, &is_done), 0);
    int64_t events = 0;
    for (int replacements = 0; replacements < REPLACEMENTS; events++) {
        uint32_t base = thread->id_base;
        vms_location stack[] = {{stacks[0][0].fn, VMS_TIER_INTERP, (uint32_t)events + 1}};
        vms_span_begin(thread, region("request"));
        vms_locate(thread, stack, 1);
        vms_alloc(thread, 0x1000, 8, VMS_LABEL_BYTES, stack->line, 0);
        vms_free(thread, 0x1000, 8, VMS_FREED_DIRECTLY);
        vms_locate(thread, stack, 1);
        vms_lock_wait(thread, vms_label_intern("lock"), MS);
        burn(MS / 50);
        vms_span_end(thread, region("request"));
        replacements += thread->id_base != base;
    }
    __atomic_store_n(&is_done, true, __ATOMIC_RELAXED);
    pthread_join(rotator, NULL);
    finish();
    assert_rows("select count(*) from functions where function in ('(lost)', '')", "0");
    assert_int_equal(number("select count(distinct site_line) from locks"), events);
    assert_int_equal(number("select sum(count) from allocations where function = 'code 0.0'"),
                     events);
    assert_int_equal(number("select count from regions"), events);
}

TEST_CASE(no_id_lapses_under_a_later_recording) {
    start("record=samples rotate=86400");
    vms_fn earlier = lease("earlier", 0);
    finish();
    start("record=samples rotate=86400");
    for (int load = 0; load < STRETCHES; load++) {
        lease("later", load);
        vms__writer_rotate(recording);
    }
    assert_string_equal(vms_fn_get(earlier).name, "earlier 0");
    finish();
}

TEST_CASE(an_idle_process_does_not_put_off_an_event) {
    start("record=locks rotate=86400");
    vms__masking_lock(&recording->writer.lock);
    assert_false(vms__has_unwritten_details(&thread->events));
    vms_lock_wait(thread, vms_label_intern("lock"), MS);
    assert_true(vms__has_unwritten_details(&thread->events));
    vms__masking_unlock(&recording->writer.lock);
    vms_flush(recording);
    vms__masking_lock(&recording->writer.lock);
    assert_false(vms__has_unwritten_details(&thread->events));
    vms__masking_unlock(&recording->writer.lock);
    finish();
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

static void encode_varied_rows(vms__encoder *encoder) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    vms__chunk_begin(encoder, VMS__CHUNK_DETAILS);
    VMS__ROW(encoder, 7, 300);
    vms__chunk_mark_head(encoder);
    for (uint64_t i = 0, moment = UINT64_MAX - 5000; i < 200; i++) {
        uint64_t noise = any_width(random);
        g_autofree char *text =
            g_strdup_printf("/srv/d\u00e9p/%d", g_rand_int_range(random, 0, 20));
        vms__row_begin(encoder);
        VMS__NUMBERS(encoder, i, moment += noise % 99, noise, noise + 1, 5);
        vms__row_text(encoder, i % 7 ? text : "");
        VMS__NUMBERS(encoder, i % 3 ? 0 : any_width(random));
        vms__row_end(encoder);
    }
}

TEST_CASE(a_packed_chunk_comes_back_bit_for_bit_and_a_cut_one_is_refused) {
    vms__encoder plain = {0}, packed = {0}, back = {0};
    encode_varied_rows(&plain);
    vms__chunk_end(&plain, false);
    encode_varied_rows(&packed);
    vms__chunk_end_packed(&packed, 1 << 5);
    assert_in_range(packed.size, 1, plain.size * 2 / 3);
    vms__span payload = {packed.bytes + VMS__CHUNK_HEADER_SIZE, packed.bytes + packed.size};
    assert_int_equal(vms__packed_type(payload), VMS__CHUNK_DETAILS);
    for (size_t cut = 1; cut < 100; cut++)
        assert_false(vms__unpack((vms__span){payload.at, payload.end - cut}, &back));
    assert_true(vms__unpack(payload, &back));
    assert_int_equal(back.size, plain.size);
    assert_memory_equal(back.bytes, plain.bytes, plain.size);
    /* Whatever a changed byte makes of it, reading stays within bounds. */
    for (size_t at = VMS__CHUNK_HEADER_SIZE; at < 300; at++) {
        packed.bytes[at] ^= 0x5a;
        back.size = 0;
        vms__unpack(payload, &back);
        assert_in_range(back.size, 0, 4 << 20);
        packed.bytes[at] ^= 0x5a;
    }
    g_free(plain.bytes);
    g_free(packed.bytes);
    g_free(back.bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_stream_has_the_whole_allowance_of_call_paths),
        TEST(the_ids_of_unloaded_code_are_used_again_and_each_stream_has_the_right_names),
        TEST(a_live_object_keeps_the_name_of_unloaded_code),
        TEST(the_paths_and_names_of_events_in_unloaded_code_do_not_pile_up),
        TEST(a_new_tree_takes_over_what_has_not_been_written_and_what_goes_on),
        TEST(a_task_that_is_named_after_its_tree_has_gone_is_still_counted),
        TEST(trees_are_replaced_beside_the_sampler_and_the_writer_with_no_event_lost),
        TEST(no_id_lapses_under_a_later_recording),
        TEST(an_idle_process_does_not_put_off_an_event),
        TEST(a_packed_chunk_comes_back_bit_for_bit_and_a_cut_one_is_refused),
        TEST(packed_rows_come_back_as_they_were_and_a_cut_loses_only_the_last)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
