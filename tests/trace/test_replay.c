/* Random programs, whose trace must rebuild exactly the tree that the same run recorded. */
#include "analyze/trace_walk.h"
#include "support.h"

enum { FUNCTIONS = 5, STEPS = 20000, DEEPEST = 12, THREADS = 3 };

typedef struct program {
    vms_thread *thread;
    GRand *random;
    vms_fn functions[FUNCTIONS];
    vms_fn region;
    vms_stack *saved;
    uintptr_t saved_depth;
    uintptr_t depth; /* Also the token of the innermost frame. */
    uintptr_t base;  /* The resumer's depth plus one, inside the coroutine. */
    uintptr_t next_address;
} program;

static int below(program *vm, int bound) { return g_rand_int_range(vm->random, 0, bound); }

/* Tokens count from the base, so that a saved stack's are right wherever it is resumed. */
static uintptr_t token(const program *vm) { return vm->depth - vm->base + !!vm->base; }

static void switch_coroutine(program *vm) {
    if (vm->base) {
        vm->saved_depth = token(vm);
        vms_stack_suspend(vm->thread, vm->saved);
        vm->depth = vm->base - 1;
        vm->base = 0;
    } else {
        vms_stack_resume(vm->thread, vm->saved);
        vm->base = vm->depth + 1;
        vm->depth += vm->saved_depth;
    }
}

static void allocate_in_region(program *vm, vms_fn fn) {
    vms_span_begin(vm->thread, vm->region);
    vms_enter(vm->thread, fn, VMS_TIER_INTERP, token(vm) + 1);
    vms_alloc(vm->thread, vm->next_address += 64, 24, VMS_LABEL_WORDS, 0, 0);
    bool outlives_region = below(vm, 2);
    if (outlives_region)
        vms_span_end(vm->thread, vm->region);
    vms_exit(vm->thread, token(vm) + 1);
    if (!outlives_region)
        vms_span_end(vm->thread, vm->region);
}

static void take_step(program *vm) {
    vms_fn fn = vm->functions[below(vm, FUNCTIONS)];
    vms_tier tier = below(vm, 4) ? VMS_TIER_INTERP : VMS_TIER_JIT;
    int choice = below(vm, 100);
    if (!token(vm) || (choice < 40 && token(vm) < DEEPEST)) {
        vm->depth++;
        vms_enter(vm->thread, fn, tier, token(vm));
    } else if (choice < 70) {
        vms_exit(vm->thread, token(vm));
        vm->depth--;
    } else if (choice < 75) {
        vms_tail_call(vm->thread, fn, tier, token(vm));
    } else if (choice < 78) {
        vm->depth -= below(vm, (int)token(vm));
        vms_unwind_to(vm->thread, token(vm));
    } else if (choice < 83) {
        switch_coroutine(vm);
    } else if (choice < 86) {
        allocate_in_region(vm, fn);
    } else if (choice < 90) {
        vms_jit(vm->thread,
                &(vms_jit_event){sizeof(vms_jit_event), (vms_jit_kind)below(vm, 3), .tier = tier});
    } else {
        vms_alloc(vm->thread, vm->next_address += 64, 8 + 8 * below(vm, 100), VMS_LABEL_BYTES, 0,
                  below(vm, 10) ? 0 : VMS_OBJECT_REPLACED);
    }
}

static void *run_program(void *seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(GPOINTER_TO_UINT(seed));
    program vm = {.thread = vms_thread_begin(run.recording, "worker", 0, NULL),
                  .random = random,
                  .region = vms_fn_intern(VMS_KIND_REGION, "region", NULL, 0),
                  .saved = vms_stack_new(),
                  .next_address = (uintptr_t)seed << 32};
    for (int i = 0; i < FUNCTIONS; i++)
        vm.functions[i] = script((char[]){(char)('a' + i), 0});
    for (int step = 0; step < STEPS; step++)
        take_step(&vm);
    vms_stack_free(vm.saved);
    vms_thread_end(vm.thread);
    return NULL;
}

static uint32_t root_of(const model *profile, const vms_event *event) {
    for (uint32_t i = 0; i < profile->thread_count; i++)
        if (profile->threads[i].local_id == event->thread)
            return profile->threads[i].root;
    fail_msg("thread %u is not in the model", event->thread);
    return 0;
}

/* A frame that only reentered may have no node, and nor has anything under it. */
static uint32_t child_named(const model *profile, uint32_t parent, const char *name) {
    uint32_t child = parent == MODEL_NONE ? MODEL_NONE : profile->nodes[parent].first_child;
    while (child != MODEL_NONE &&
           !g_str_equal(profile->functions[profile->nodes[child].function].name, name))
        child = profile->nodes[child].next_sibling;
    return child;
}

static void take_from(model *profile, model_metric_id metric, uint32_t node, uint64_t amount) {
    assert_true(node != MODEL_NONE && profile->metrics[metric].node_self[node] >= amount);
    profile->metrics[metric].node_self[node] -= amount;
}

/* Takes each event out of the model's figures, which must then all be zero. */
static void assert_replay_matches(void) {
    read_events();
    g_autoptr(model) profile = load_model();
    assert_int_equal(profile->loss_count, 0);
    assert_true(profile->metrics[METRIC_CALLS].sum > 1000);
    vms_map nodes = {0};
    for (guint i = 0; i < run.events->len; i++) {
        const vms_event *event = event_at(i);
        uint32_t depth = event->depth - trace_pushes(event->kind);
        uint32_t node = depth ? vms_map_get(&nodes, event->thread, depth) : root_of(profile, event);
        if (trace_pushes(event->kind)) {
            node = child_named(profile, node, name_of(event));
            vms_map_put(&nodes, event->thread, event->depth, node);
        }
        if (event->kind == VMS_EVENT_CALL)
            take_from(profile, METRIC_CALLS, node, 1);
        if (event->kind == VMS_EVENT_ALLOC && !(event->flags & VMS_OBJECT_REPLACED)) {
            take_from(profile, METRIC_ALLOCS, node, 1);
            take_from(profile, METRIC_ALLOC_BYTES, node, event->amount);
        }
    }
    vms_map_clear(&nodes);
    const model_metric_id metrics[] = {METRIC_CALLS, METRIC_ALLOCS, METRIC_ALLOC_BYTES};
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
        for (uint32_t node = 0; node < profile->node_count; node++)
            assert_int_equal(profile->metrics[metrics[i]].node_self[node], 0);
}

static void replay_gives_the_tree_of_each_thread(void **state G_GNUC_UNUSED) {
    start_tracing("record", "trace,alloc,jit", "flush", "0.01", NULL);
    GThread *threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = g_thread_new("program", run_program, GINT_TO_POINTER(i + 1));
    for (int i = 0; i < THREADS; i++)
        g_thread_join(threads[i]);
    stop_tracing();
    assert_replay_matches();
}

static void replay_gives_the_tree_that_the_entry_filter_let_through(void **state G_GNUC_UNUSED) {
    start_tracing("record", "trace,alloc,jit", "only", "c", NULL);
    run_program(GINT_TO_POINTER(7));
    stop_tracing();
    assert_replay_matches();
}

static void replay_gives_a_stack_of_a_hundred_thousand_frames(void **state G_GNUC_UNUSED) {
    start_tracing("record", "trace,alloc", NULL);
    vms_fn deep = script("deep");
    for (int i = 0; i < 100000; i++)
        vms_enter(run.thread, deep, VMS_TIER_INTERP, 0);
    vms_alloc(run.thread, 0x1000, 8, 0, 0, 0);
    vms_unwind_to(run.thread, VMS_FRAME_BASE);
    stop_tracing();
    assert_replay_matches();
    assert_int_equal(count_of(VMS_EVENT_UNWIND), 100000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TRACE_TEST(replay_gives_the_tree_of_each_thread),
        TRACE_TEST(replay_gives_the_tree_that_the_entry_filter_let_through),
        TRACE_TEST(replay_gives_a_stack_of_a_hundred_thousand_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
