/* What an optimising VM reports: tiers, late events, counts in bulk, and cycles of collection. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "session.h"

static void report(vms_jit_kind kind, const char *function, vms_tier tier, uint64_t count) {
    vms_jit_report(recording, &(vms_jit_event){.size = sizeof(vms_jit_event),
                                               .kind = kind,
                                               .tier = tier,
                                               .fn = script(function),
                                               .line = 7,
                                               .count = count,
                                               .time_ns = count * MS});
}

static void run_in(const char *function, vms_tier tier, uint64_t cpu_ns) {
    vms_enter(thread, script(function), tier, 1);
    burn(cpu_ns);
    vms_exit(thread, 1);
}

TEST_CASE(a_tier_is_what_its_traits_say_whatever_its_name) {
    start("record=calls,jit clock=exact");
    run_in("slow", vms_tier_define("jitless", 0), 20 * MS);
    run_in("fast", vms_tier_define("special", VMS_TRAIT_COMPILED | VMS_TRAIT_INLINED), 20 * MS);
    run_in("fast", vms_tier_define("spec", VMS_TRAIT_COMPILED), 0);
    run_in("fast", vms_tier_intern("unsaid"), 0);
    finish();
    assert_rows("select tier, execution, inlined from tiers order by 1",
                "jitless|interpreted|0 spec|specialised|0 special|compiled|1 unsaid|compiled|0");
    assert_rows("select function from findings where rule = 'stays-interpreted'", "slow");
}

static void *report_compilations(G_GNUC_UNUSED void *unused) {
    for (int i = 0; i < 500; i++)
        report(VMS_JIT_COMPILED, i % 2 ? "a" : "b", VMS_TIER_JIT, 1);
    return NULL;
}

TEST_CASE(any_thread_reports_late_events_and_they_keep_their_function_and_tier) {
    start("record=samples,jit");
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, report_compilations, NULL), 0);
    report_compilations(NULL);
    vms_flush(recording);
    pthread_join(other, NULL);
    report(VMS_JIT_DEOPT_ONE, "a", VMS_TIER_INTERP, 3);
    report(VMS_JIT_ABORT, "a", 0, 1);
    vms_pause(recording);
    report(VMS_JIT_DEOPT_ONE, "a", VMS_TIER_INTERP, 1);
    finish();
    assert_rows("select function, tier, count, time_ns from compilations order by 1",
                "a|jit|500|500000000 b|jit|500|500000000");
    assert_rows(
        "select function, site_line, kind, coalesce(tier, '-'), count from deopts order by 3",
        "a|7|abort|-|1 a|7|one|interp|3");
    assert_rows("select kind from threads where name = '(optimiser)'", "service");
    assert_int_equal(figure("a", "total_ns"), 0);
    assert_int_equal(load_with(&(model_filter){.focus = "a"})->metrics[METRIC_DEOPTS].sum, 3);
}

TEST_CASE(a_forked_child_reports_its_own_late_events) {
    start("record=samples,jit");
    report(VMS_JIT_DEOPT_ONE, "a", 0, 2);
    vms_service_stop(recording);
    pid_t child = fork();
    if (!child) {
        report(VMS_JIT_DEOPT_ONE, "b", 0, 5);
        _exit(vms_stop(recording) != VMS_OK);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    finish();
    assert_rows("select function, count from deopts order by 1", "a|2 b|5");
}

TEST_CASE(events_that_a_vm_cannot_see_are_unavailable) {
    start("record=samples,jit");
    vms_jit_declare(recording, UINT32_MAX);
    vms_flush(recording);
    vms_jit_declare(recording, VMS_JIT_BIT(VMS_JIT_COMPILED) | VMS_JIT_BIT(VMS_JIT_GENERIC));
    report(VMS_JIT_ABORT, "a", 0, 1);
    finish();
    assert_rows("select unseen_jit from processes", "osr,one,all,trap,blacklisted,specialised");
    assert_false(load()->metrics[METRIC_DEOPTS].available);
}

TEST_CASE(only_hot_code_that_starts_over_keeps_deoptimising) {
    static const struct {
        const char *name;
        uint64_t cpu_ns, deoptimisations, compilations;
        vms_tier tier;
    } functions[] = {{"fickle", 20 * MS, 8, 5, VMS_TIER_JIT},
                     {"cold", 0, 50, 50, VMS_TIER_JIT},
                     {"warming", 20 * MS, 7, 5, VMS_TIER_JIT},
                     {"settled", 20 * MS, 8, 4, VMS_TIER_JIT},
                     {"traced", 20 * MS, 50, 50, 0}};
    start("record=calls,jit clock=exact");
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        run_in(functions[i].name, VMS_TIER_JIT, functions[i].cpu_ns);
        report(VMS_JIT_DEOPT_ONE, functions[i].name, 0, functions[i].deoptimisations);
        report(VMS_JIT_COMPILED, functions[i].name, functions[i].tier, functions[i].compilations);
    }
    run_in("caller", VMS_TIER_JIT, 20 * MS);
    report(VMS_JIT_COMPILED, "caller", VMS_TIER_JIT, 9);
    vms_jit_report(recording, &(vms_jit_event){.size = sizeof(vms_jit_event),
                                               .kind = VMS_JIT_DEOPT_ONE,
                                               .fn = script("caller"),
                                               .cause_fn = script("fickle"),
                                               .cause_line = 8,
                                               .count = 9});
    finish();
    assert_rows(
        "select site_line, what like 'fickle keeps deoptimising: it left compiled code 17 %'"
        " from findings where rule = 'keeps-deoptimising'",
        "8|1");
}

static uint32_t type(const char *name) {
    return vms_observation_intern(&(vms_type){.name = vms_label_intern(name)}, NULL);
}

static vms_site *site_at(uint32_t line, uint32_t limit) {
    return vms_site_new(script("a"), line, vms_label_intern("receiver"), limit);
}

TEST_CASE(counts_in_bulk_add_up_and_a_rest_makes_a_site_megamorphic) {
    start("record=types");
    const vms_seen_count two[] = {{type("A"), 30}, {type("B"), 50}};
    vms_site *plain = site_at(1, 100), *crowded = site_at(2, UINT32_MAX);
    assert_true(vms_observe_counts(plain, two, 2, 0));
    assert_false(vms_observe_counts(plain, two, 2, 0));
    assert_false(vms_observe_counts(plain, two, 2, 0));
    assert_true(vms_observe_counts(crowded, two, 2, 15));
    assert_true(vms_observe_counts(crowded, NULL, 0, 5));
    vms_site_free(plain);
    vms_site_free(crowded);
    finish();
    assert_rows("select state, observations, other from sites order by site_line",
                "polymorphic|160|0 megamorphic|100|20");
    assert_rows("select count from site_types order by 1", "30 50 60 100");
    assert_rows("select value from counters where name = 'observe_time'", "");
}

TEST_CASE(counts_in_bulk_keep_the_most_frequent_and_never_overflow) {
    const vms_seen_count six[] = {{1, 10}, {2, 600}, {3, 300}, {4, 200}, {5, 400}, {6, 1}};
    vms_site *site = site_at(1, UINT32_MAX);
    vms_site_summary summary;
    vms_observe_counts(site, six, G_N_ELEMENTS(six), 0);
    vms_site_read(site, &summary);
    assert_memory_equal(summary.seen, ((uint32_t[]){2, 5, 3, 4}), sizeof summary.seen);
    assert_int_equal(summary.other, 11);

    vms_site_rearm(site, UINT32_MAX, true);
    const vms_seen_count huge[] = {{1, UINT64_MAX / 10}, {2, UINT64_MAX / 10 * 9}};
    assert_false(vms_observe_counts(site, huge, 2, 0));
    vms_site_read(site, &summary);
    assert_int_equal(summary.state, VMS_SITE_SKEWED_POLYMORPHIC);
    assert_near(summary.counts[1], UINT32_MAX / 10, 1);
    vms_site_free(site);
}

TEST_CASE(a_cycle_has_its_pauses_and_a_plain_collection_one) {
    start("record=gc");
    vms_gc cycle = {.size = sizeof cycle}, plain = {.size = sizeof plain};
    vms_gc_begin(thread, &cycle, VMS_GC_INCREMENTAL);
    for (uint64_t i = 0; i < 3; i++)
        vms_gc_pause(&cycle, (uint64_t[]){20, 70, 10}[i]);
    cycle.cycle_ns = 900;
    vms_gc_end(thread, &cycle);
    vms_gc_begin(thread, &plain, 0);
    vms_gc_end(thread, &plain);
    finish();
    assert_rows("select pauses, duration_ns, max_pause_ns, cycle_ns from gcs where seq = 1",
                "3|100|70|900");
    assert_rows("select pauses, cycle_ns is null from gcs where seq = 2", "1|1");
}

TEST_CASE(pauses_on_a_thread_of_the_vm_tell_the_collectors_share) {
    host.runtime = "HotSpot 25";
    start("record=calls,gc clock=exact");
    vms_thread *collector = vms_thread_begin(recording, "VM Thread", 0, NULL);
    vms_thread_bind(collector, VMS_OS_THREAD_NONE);
    vms_thread_mark_service(collector);
    vms_gc gc = {.size = sizeof gc};
    vms_gc_begin(collector, &gc, VMS_GC_INCREMENTAL);
    vms_gc_pause(&gc, 10000 * MS);
    vms_gc_end(collector, &gc);
    vms_thread_end(collector);
    run_in("a", VMS_TIER_JIT, MS);
    finish();
    assert_rows("select amount, advice like '%-Xmx%' from findings where rule = 'collector-share'",
                "10000000000|1");
}

static void collect_a_growing_heap(uint32_t flags) {
    host.runtime = "HotSpot 25";
    start("record=calls,gc clock=exact");
    for (uint64_t i = 1; i <= 12; i++) {
        vms_gc gc = {.size = sizeof gc};
        run_in("a", VMS_TIER_JIT, MS);
        vms_gc_begin(thread, &gc, flags);
        gc.start_ns += i * 1000 * MS; /* Late in the run, however long stopping takes. */
        gc.heap_bytes = i * 20000000;
        vms_gc_end(thread, &gc);
    }
    finish();
}

TEST_CASE(minor_collections_prove_no_leak_on_hotspot) {
    collect_a_growing_heap(0);
    assert_rows("select count(*) from findings where rule = 'heap-growth'", "0");
}

TEST_CASE(full_collections_prove_a_leak_on_hotspot) {
    collect_a_growing_heap(VMS_GC_FULL);
    assert_rows("select count(*) from findings where rule = 'heap-growth'", "1");
}

TEST_CASE(the_live_objects_of_a_jvm_are_those_at_its_exit) {
    host.runtime = "HotSpot 25";
    start("record=calls,live");
    vms_enter(thread, script("a"), VMS_TIER_JIT, 1);
    vms_alloc(thread, 4096, 50000000, VMS_LABEL_BYTES, 0, 0);
    vms_alloc(thread, 8192, 100, VMS_LABEL_BYTES, 0, 0);
    vms_flush(recording);
    vms_free(thread, 4096, 0, VMS_FREED_BY_COLLECTOR);
    finish();
    assert_int_equal(load()->metrics[METRIC_LIVE_BYTES].sum, 100);
    assert_int_equal(load_with(&(model_filter){.census = "peak"})->metrics[METRIC_LIVE_BYTES].sum,
                     50000100);
}

TEST_CASE(a_sampled_address_has_its_inlined_frames_and_lines) {
    const vms_location frames[] = {{script("inner"), VMS_TIER_JIT_INLINED, 21},
                                   {script("outer"), VMS_TIER_JIT, 11}};
    assert_true(vms_code_add_spans(4096, 16, script("outer"), VMS_TIER_JIT,
                                   &(vms_code_span){0, frames, 2}, 1));
    start("record=samples");
    for (int i = 0; i < 20; i++) {
        vms_sample_address(thread, 4100);
        burn(MS);
        doze(MS);
    }
    finish();
    vms_code_remove(4096);
    assert_rows("select function, site_line, self_ns > 0 from lines where total_ns > 0"
                " and function in ('inner', 'outer') order by 1",
                "inner|21|1 outer|11|0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_tier_is_what_its_traits_say_whatever_its_name),
        TEST(any_thread_reports_late_events_and_they_keep_their_function_and_tier),
        TEST(a_forked_child_reports_its_own_late_events),
        TEST(events_that_a_vm_cannot_see_are_unavailable),
        TEST(only_hot_code_that_starts_over_keeps_deoptimising),
        TEST(counts_in_bulk_add_up_and_a_rest_makes_a_site_megamorphic),
        TEST(counts_in_bulk_keep_the_most_frequent_and_never_overflow),
        TEST(a_cycle_has_its_pauses_and_a_plain_collection_one),
        TEST(pauses_on_a_thread_of_the_vm_tell_the_collectors_share),
        TEST(minor_collections_prove_no_leak_on_hotspot),
        TEST(full_collections_prove_a_leak_on_hotspot),
        TEST(the_live_objects_of_a_jvm_are_those_at_its_exit),
        TEST(a_sampled_address_has_its_inlined_frames_and_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
