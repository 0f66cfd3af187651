#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>

#include "session.h"

__attribute__((visibility("default"), noinline)) int exported_native(int value);
int exported_native(int value) { return value + 1; }

TEST_CASE(a_function_is_its_kind_name_file_and_line) {
    vms_fn fn = vms_fn_intern(VMS_KIND_SCRIPT, "f", "a.vm", 1);
    assert_int_equal(vms_fn_intern(VMS_KIND_SCRIPT, "f", "a.vm", 1), fn);
    assert_int_not_equal(vms_fn_intern(VMS_KIND_NATIVE, "f", "a.vm", 1), fn);
    assert_int_not_equal(vms_fn_intern(VMS_KIND_SCRIPT, "g", "a.vm", 1), fn);
    assert_int_not_equal(vms_fn_intern(VMS_KIND_SCRIPT, "f", "b.vm", 1), fn);
    assert_int_not_equal(vms_fn_intern(VMS_KIND_SCRIPT, "f", "a.vm", 2), fn);
    assert_int_equal(phase("(gc)"), VMS_FN_GC);
    assert_int_equal(vms_label_intern("mutable words"), VMS_LABEL_MUTABLE_WORDS);
    assert_null(vms_fn_get(1 << 23).name);
}

TEST_CASE(the_last_name_applies_to_the_whole_profile) {
    start("record=alloc");
    vms_fn fn = script("first_name");
    vms_label type = vms_label_reserve();
    enter("first_name", 0);
    vms_alloc(thread, 0, 8, type, 0, 0);
    vms_flush(recording);
    vms_fn_describe(fn, "last_name", "moved.vm", 9);
    vms_label_describe(type, "Point");
    assert_int_equal(script("first_name"), fn);
    finish();
    assert_rows("select function, file, line, type from allocations", "last_name|moved.vm|9|Point");
}

TEST_CASE(native_functions_are_named_by_their_symbol) {
    assert_string_equal(vms_fn_get(vms_fn_from_symbol((const void *)exported_native)).name,
                        "exported_native");
    assert_true(g_str_has_prefix(vms_fn_get(vms_fn_from_symbol((const void *)doze)).name,
                                 "record_test_names+0x"));
}

TEST_CASE(symbols_are_those_that_the_dynamic_linker_finds) {
    const char *const starts[] = {(const char *)g_strsplit, (const char *)getloadavg};
    int named = 0;
    for (size_t i = 0; i < 400; i++) {
        const char *address = starts[i % 2] + i * 37;
        Dl_info expected;
        vms_symbol found;
        assert_true(dladdr(address, &expected));
        assert_true(vms_symbol_find(address, &found));
        assert_ptr_equal(found.library_start, expected.dli_fbase);
        assert_ptr_equal(found.start, expected.dli_saddr);
        assert_string_equal(found.name, expected.dli_sname ? expected.dli_sname : "");
        named += found.start != 0;
    }
    assert_in_range(named, 50, 399);
    assert_string_equal(vms_fn_get(vms_fn_from_symbol((const void *)64)).name, "0x40");
}

static void *name_a_symbol(void *unused) {
    vms_fn_from_symbol((const void *)exported_native);
    return unused;
}

static int error_of_joining = -1;

__attribute__((visibility("default"))) void while_loading(void);
void while_loading(void) {
    pthread_t namer;
    pthread_create(&namer, NULL, name_a_symbol, NULL);
    error_of_joining = pthread_timedjoin_np(namer, NULL, &(struct timespec){time(NULL) + 20, 0});
}

/* Samples are named under a lock that fork takes, and a constructor may fork. */
TEST_CASE(naming_a_symbol_does_not_wait_for_a_constructor) {
    assert_non_null(dlopen(CALLS_BACK, RTLD_NOW));
    assert_int_equal(error_of_joining, 0);
}

TEST_CASE(long_text_is_cut) {
    g_autofree char *name = g_strnfill(10000, 'x');
    assert_int_equal(strlen(vms_fn_get(script(name)).name), 4096);
    assert_int_equal(script(name), script(name + 1));
}

TEST_CASE(a_vm_names_its_own_tiers_up_to_the_limit) {
    start("");
    assert_int_equal(vms_tier_intern("jit"), VMS_TIER_JIT);
    vms_enter(thread, script("hot"), vms_tier_intern("baseline"), 0);
    vms_tier last = 0;
    for (char name[] = "0"; name[0] < '0' + 64; name[0]++)
        last = vms_tier_intern(name);
    assert_int_equal(last, VMS_TIER_UNKNOWN);
    finish();
    assert_rows("select tier, entries from tiers where function = 'hot'", "baseline|1");
    assert_true(lost("names*") > 0);
}

TEST_CASE(max_nodes_bounds_names_and_nodes_and_the_loss_is_counted) {
    enum { FUNCTIONS = 20000, KEPT = 100 + 8192 };
    start("max-nodes=100");
    char name[32];
    for (int i = 0; i < FUNCTIONS; i++) {
        g_snprintf(name, sizeof name, "loaded%d", i);
        call(name);
    }
    finish();
    assert_int_equal(number("select count(*) from functions where function glob 'loaded*'"), KEPT);
    assert_int_equal(figure("(unknown)", "calls"), FUNCTIONS - KEPT);
    assert_int_equal(lost("names*"), FUNCTIONS - KEPT);
}

TEST_CASE(max_nodes_bounds_the_texts_of_renaming) {
    start("max-nodes=100");
    vms_fn fn = script("renamed");
    char name[32];
    for (int i = 0; i < 10000; i++) {
        g_snprintf(name, sizeof name, "renamed%d", i);
        vms_fn_describe(fn, name, "test.vm", 1);
    }
    finish();
    assert_string_equal(vms_fn_get(fn).name, "renamed8291");
    assert_int_equal(lost("names*"), 10000 - 8292);
}

/* Last, because it leaves this process with no ids to give. */
TEST_CASE(names_past_the_limit_take_no_memory) {
    vms_fn known = script("known");
    while (vms_fn_reserve(VMS_KIND_SCRIPT) != VMS_FN_UNKNOWN)
        continue;
    char name[1000];
    size_t before = mallinfo2().uordblks;
    for (int i = 0; i < 1000; i++) {
        g_snprintf(name, sizeof name, "%0900d", i);
        assert_int_equal(script(name), VMS_FN_UNKNOWN);
        vms_fn_describe(VMS_FN_UNKNOWN, name, NULL, 0);
    }
    assert_in_range(mallinfo2().uordblks, 0, before + 10000);
    assert_int_equal(script("known"), known);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_function_is_its_kind_name_file_and_line),
        TEST(the_last_name_applies_to_the_whole_profile),
        TEST(native_functions_are_named_by_their_symbol),
        TEST(symbols_are_those_that_the_dynamic_linker_finds),
        TEST(naming_a_symbol_does_not_wait_for_a_constructor),
        TEST(long_text_is_cut),
        TEST(a_vm_names_its_own_tiers_up_to_the_limit),
        TEST(max_nodes_bounds_names_and_nodes_and_the_loss_is_counted),
        TEST(max_nodes_bounds_the_texts_of_renaming),
        TEST(names_past_the_limit_take_no_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
