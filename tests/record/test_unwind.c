/* The unwinder, beside the C library's own. */
#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>

#include "os/unwind.h"
#include "session.h"

static vms__unwinding unwinding;
static void *expected[VMS__MOST_MACHINE_FRAMES];
static int expected_depth;

__attribute__((noinline)) static void unwind_both_ways(void) {
    expected_depth = backtrace(expected, G_N_ELEMENTS(expected));
    vms__unwind(&unwinding, vms__machine_state_here(), vms__own_stack(), NULL);
}

/* A sanitizer adds frames at the inner end. A caller's address here is one before its return. */
static void assert_same_callers(size_t least_depth) {
    assert_true(unwinding.is_whole);
    assert_in_range(unwinding.depth, least_depth, expected_depth);
    for (size_t i = 1; i < unwinding.depth; i++)
        assert_in_range((uintptr_t)expected[(size_t)expected_depth - i] -
                            unwinding.frames[unwinding.depth - i].address,
                        0, 1);
}

static int compare_and_unwind(G_GNUC_UNUSED const void *a, G_GNUC_UNUSED const void *b) {
    unwind_both_ways();
    return 0;
}

/* Frames of varying size and of wide alignment are each found through another register. */
__attribute__((noinline)) static void descend(int levels) {
    _Alignas(64) volatile char aligned[64];
    volatile char *varying = g_alloca((size_t)levels * 300 + 1);
    aligned[0] = varying[0] = 1;
    int pair[2] = {2, 1};
    if (levels)
        descend(levels - 1);
    else
        qsort(pair, 2, sizeof *pair, compare_and_unwind);
    aligned[1] = varying[0];
    (void)aligned[1];
}

TEST_CASE(callers_are_those_that_the_c_library_finds) {
    descend(20);
    assert_same_callers(25);
}

static void on_signal(G_GNUC_UNUSED int number) { descend(2); }

TEST_CASE(a_signal_handler_has_the_callers_that_it_interrupted) {
    unwind_both_ways();
    size_t depth = unwinding.depth;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
    signal(SIGUSR1, SIG_DFL);
    assert_same_callers(depth + 4);
}

__attribute__((noinline)) static void unwind_at_depth(int levels) {
    static volatile int returns; /* Counting them rules out a tail call. */
    if (levels)
        unwind_at_depth(levels - 1);
    else
        unwind_both_ways();
    returns++;
}

TEST_CASE(a_stack_past_the_limit_is_not_whole) {
    unwind_at_depth(VMS__MOST_MACHINE_FRAMES);
    assert_false(unwinding.is_whole);
    assert_int_equal(unwinding.depth, VMS__MOST_MACHINE_FRAMES);
}

TEST_CASE(any_registers_over_any_stack_give_frames_that_move_outwards) {
    const vms__module *library = vms__module_at((uintptr_t)g_rand_new);
    assert_non_null(library);
    g_autoptr(GRand) chance = g_rand_new_with_seed(7);
    uintptr_t words[256];
    size_t frames = 0;
    for (int round = 0; round < 2000; round++) {
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
            uintptr_t random = g_rand_int(chance);
            uintptr_t kinds[] = {library->start + random % (library->end - library->start),
                                 (uintptr_t)&words[random % G_N_ELEMENTS(words)], random << 20};
            words[i] = kinds[g_rand_int_range(chance, 0, G_N_ELEMENTS(kinds))];
        }
        uintptr_t sp = round % 8 ? (uintptr_t)words : words[2];
        vms__unwind(&unwinding, (vms__machine_state){words[0], sp, words[1], 0}, vms__own_stack(),
                    library);
        for (size_t i = 0; i + 1 < unwinding.depth; sp = unwinding.frames[i++].end)
            assert_true(unwinding.frames[i].end > sp);
        frames += unwinding.depth;
    }
    assert_true(frames > 2500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(callers_are_those_that_the_c_library_finds),
        TEST(a_signal_handler_has_the_callers_that_it_interrupted),
        TEST(a_stack_past_the_limit_is_not_whole),
        TEST(any_registers_over_any_stack_give_frames_that_move_outwards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
