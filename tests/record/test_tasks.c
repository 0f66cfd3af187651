/* Tasks and regions, driven by hand as an event loop would. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "session.h"

typedef struct test_stack {
    size_t depth;
    vms_location frames[2];
} test_stack;

static const test_stack *running_stack;

static bool walk_stack(G_GNUC_UNUSED void *context, G_GNUC_UNUSED vms_thread *walked,
                       vms_walk *walk) {
    const test_stack *stack = __atomic_load_n(&running_stack, __ATOMIC_ACQUIRE);
    for (; stack && walk->depth < MIN(stack->depth, walk->capacity); walk->depth++)
        ((vms_location *)walk->frames)[walk->depth] = stack->frames[walk->depth];
    return true;
}

static void be_at(const test_stack *stack) {
    __atomic_store_n(&running_stack, stack, __ATOMIC_RELEASE);
}

static vms_location at(const char *function, uint32_t line) {
    return (vms_location){script(function), VMS_TIER_INTERP, line};
}

static void start_walking(const char *settings) {
    be_at(NULL);
    host.walk_stack = walk_stack;
    start(settings);
}

static vms_task *new_task(const char *entry) { return vms_task_new(thread, script(entry), 0); }

static void await_at(const char *function, uint32_t line) {
    vms_location stack = at(function, line);
    vms_task_await(thread, &stack, 1);
}

static void finish_task(vms_task *task) {
    vms_task_enter(thread, task);
    vms_task_finish(thread);
    vms_task_free(task);
}

static int64_t region_figure(const char *name, const char *column) {
    g_autofree char *sql =
        g_strdup_printf("select %s from regions where name = '%s'", column, name);
    return number(sql);
}

TEST_CASE(suspended_time_goes_to_the_line_that_awaits_and_to_no_thread) {
    start_walking("record=samples");
    vms_task *tasks[4];
    uint64_t begin = vms_now_ns();
    for (size_t i = 0; i < G_N_ELEMENTS(tasks); i++) {
        vms_task_enter(thread, tasks[i] = new_task("handler"));
        vms_task_await(thread, (vms_location[]){at("fetch", 3), at("handler", 7)}, 2);
    }
    uint64_t slept = doze(40 * MS);
    for (size_t i = 0; i < G_N_ELEMENTS(tasks); i++)
        finish_task(tasks[i]);
    uint64_t passed = vms_now_ns() - begin;
    finish();
    assert_in_range(figure("handler", "await_ns"), 4 * slept, 4 * passed);
    assert_int_equal(figure("fetch", "self_await_ns"), figure("handler", "await_ns"));
    assert_int_equal(number("select await_ns from lines where site_line = 7"),
                     figure("handler", "await_ns"));
    assert_int_equal(number("select sum(time_ns) from states where state = 'await'"),
                     figure("handler", "await_ns"));
    assert_rows("select total_ns, total_cpu_ns from functions where function = 'handler'", "0|0");
    assert_rows("select entry, sum(count) from tasks", "handler|4");
}

TEST_CASE(a_parked_generator_does_not_await) {
    start_walking("record=samples");
    vms_task *generator = new_task("numbers");
    vms_task_enter(thread, generator);
    vms_task_park(thread);
    doze(5 * MS);
    finish_task(generator);
    finish();
    assert_rows("select distinct await_ns from functions", "NULL");
}

TEST_CASE(a_wait_that_never_ends_has_its_time_so_far) {
    start_walking("record=samples");
    vms_task *stuck = new_task("stuck");
    vms_task_enter(thread, stuck);
    await_at("stuck", 2);
    uint64_t slept = doze(20 * MS);
    finish();
    vms_task_free(stuck);
    assert_true(figure("stuck", "await_ns") >= (int64_t)slept);
}

TEST_CASE(a_pause_adds_nothing_to_a_wait) {
    start_walking("record=samples");
    vms_task *task = new_task("sleeper");
    uint64_t begin = vms_now_ns();
    vms_task_enter(thread, task);
    await_at("sleeper", 2);
    uint64_t slept = doze(5 * MS);
    vms_pause(recording);
    uint64_t paused = doze(50 * MS);
    vms_resume(recording);
    slept += doze(5 * MS);
    finish_task(task);
    uint64_t passed = vms_now_ns() - begin;
    finish();
    assert_in_range(figure("sleeper", "await_ns"), slept, passed - paused);
}

TEST_CASE(a_task_that_waits_for_others_has_their_waits_on_its_stack) {
    start_walking("record=samples");
    vms_task *parent = new_task("parent"), *children[2];
    vms_task_enter(thread, parent);
    for (size_t i = 0; i < 2; i++)
        children[i] = new_task("child");
    uint64_t begin = vms_now_ns();
    await_at("parent", 5);
    for (size_t i = 0; i < 2; i++) {
        vms_task_join(thread, parent, children[i]);
        vms_task_enter(thread, children[i]);
        await_at("child", 9);
    }
    uint64_t slept = doze(30 * MS);
    for (size_t i = 0; i < 2; i++)
        finish_task(children[i]);
    finish_task(parent);
    uint64_t passed = vms_now_ns() - begin;
    finish();
    assert_in_range(figure("child", "await_ns"), 2 * slept, 2 * passed);
    assert_true(figure("parent", "self_await_ns") <= (int64_t)(passed - slept));
    assert_int_equal(figure("parent", "await_ns"),
                     figure("child", "await_ns") + figure("parent", "self_await_ns"));
}

TEST_CASE(tasks_that_wait_for_each_other_still_gain_time) {
    start_walking("record=samples");
    vms_task *left = new_task("left"), *right = new_task("right");
    vms_task_enter(thread, left);
    await_at("left", 1);
    vms_task_join(thread, left, right);
    vms_task_enter(thread, right);
    await_at("right", 1);
    vms_task_join(thread, right, left);
    uint64_t slept = doze(10 * MS);
    vms_task_free(left);
    vms_task_free(right);
    finish();
    assert_true(figure("left", "await_ns") >= (int64_t)slept);
    assert_true(figure("right", "await_ns") >= (int64_t)slept);
}

static void interleave_requests(const char *settings) {
    static test_stack computing;
    computing = (test_stack){1, {at("compute", 4)}};
    start_walking(settings);
    vms_task *waits = new_task("handler"), *works = new_task("handler");
    uint64_t begin = vms_now_ns();
    vms_task_enter(thread, waits);
    vms_span_begin(thread, region("GET /waits"));
    await_at("handler", 2);

    vms_task_enter(thread, works);
    vms_span_begin(thread, region("GET /works"));
    vms_task *helper = new_task("helper");
    await_at("handler", 3);
    vms_task_enter(thread, helper);
    be_at(&computing);
    uint64_t worked = burn(200 * MS);
    be_at(NULL);
    vms_task_finish(thread);
    vms_task_free(helper);

    vms_task_enter(thread, waits);
    assert_false(vms_span_end(thread, region("GET /works")));
    assert_true(vms_span_end(thread, region("GET /waits")));
    vms_task_finish(thread);
    vms_task_free(waits);
    finish_task(works);
    uint64_t passed = vms_now_ns() - begin;
    finish();
    assert_rows("select name, count from regions order by 1", "GET /waits|1 GET /works|1");
    assert_in_range(region_figure("GET /waits", "total_ns"), worked, passed);
    assert_in_range(region_figure("GET /waits", "await_ns"), worked, passed);
    assert_true(region_figure("GET /waits", "cpu_ns") < (int64_t)(20 * MS));
    assert_sampled_near(region_figure("GET /works", "cpu_ns"), 200 * MS, 15);
}

TEST_CASE(interleaved_requests_keep_their_own_work_and_waiting) {
    interleave_requests("record=samples");
}

TEST_CASE(they_do_so_with_calls_too) { interleave_requests("record=calls"); }

/* Returns at most how much longer the recorder can have found it. */
static uint64_t run_region(const char *name, uint64_t duration_ns) {
    uint64_t begin = vms_now_ns();
    vms_region_begin_at(thread, region(name), begin - duration_ns);
    vms_span_end(thread, region(name));
    return vms_now_ns() - begin;
}

TEST_CASE(a_task_keeps_its_creators_region_after_a_turn_inside_it) {
    start_walking("record=samples");
    vms_fn request = vms_fn_intern(VMS_KIND_REGION, "request", NULL, 0);
    vms_span_begin(thread, request);
    vms_task *child = new_task("child");
    vms_task_enter(thread, child);
    await_at("child", 2);
    vms_span_end(thread, request);
    uint64_t slept = doze(5 * MS);
    finish_task(child);
    finish();
    assert_true(region_figure("request", "await_ns") >= (int64_t)slept);
    assert_int_equal(region_figure("request", "count"), 1);
}

TEST_CASE(a_task_that_another_request_wakes_is_not_in_that_request) {
    start_walking("record=calls");
    vms_fn waker = vms_fn_intern(VMS_KIND_REGION, "waker", NULL, 0);
    vms_task *sleeper = vms_task_new(thread, script("sleeper"), VMS_TASK_WAKES_APART);
    vms_task_enter(thread, sleeper);
    await_at("sleeper", 2);
    vms_span_begin(thread, waker);
    vms_task_enter(thread, sleeper);
    vms_enter(thread, script("work"), VMS_TIER_INTERP, 1);
    vms_task_finish(thread);
    assert_true(vms_span_end(thread, waker));
    vms_task_free(sleeper);
    finish();
    assert_rows("select depth from nodes n join functions f on f.id = n.function_id "
                "where function = 'work'",
                "1");
    assert_int_equal(region_figure("waker", "count"), 1);
}

TEST_CASE(a_task_that_runs_the_loop_holds_nothing_up) {
    start_walking("record=samples");
    vms_task *other = new_task("other"), *server = new_task("server");
    vms_task_enter(thread, other);
    await_at("other", 2);
    vms_task_enter(thread, server);
    doze(15 * MS);
    vms_task_runs_loop(thread);
    vms_task_finish(thread);
    vms_task_free(server);
    vms_task_free(other);
    finish();
    assert_rows("select count(*) from stalls", "0");
}

TEST_CASE(durations_give_exact_counts_and_close_percentiles) {
    start_walking("record=samples");
    uint64_t slack = 0;
    for (uint64_t i = 1; i <= 1000; i++)
        slack += run_region("request", (i * 7 % 1000 + 1) * MS);
    finish();
    assert_int_equal(region_figure("request", "count"), 1000);
    assert_in_range(region_figure("request", "total_ns"), 500500 * MS, 500500 * MS + slack);
    assert_near(region_figure("request", "p50_ns"), 500 * MS, 6);
    assert_near(region_figure("request", "p99_ns"), 990 * MS, 6);
    assert_in_range(region_figure("request", "max_ns"), 1000 * MS, 1000 * MS + slack);
    assert_int_equal(number("select count(*) from instances"), 5);
    assert_true(number("select min(duration_ns) from instances") >= (int64_t)(996 * MS));
}

TEST_CASE(the_slowest_runs_keep_their_own_samples_and_awaits) {
    const test_stack usual = {2, {at("usual", 2), at("handler", 10)}};
    const test_stack rare = {2, {at("rare", 2), at("handler", 11)}};
    start_walking("record=samples");
    for (int i = 0; i < 100; i++) {
        vms_task *task = new_task("handler");
        vms_task_enter(thread, task);
        /* The head start keeps it the slowest on a busy machine. */
        vms_region_begin_at(thread, region("request"), vms_now_ns() - (i == 40 ? 5000 * MS : 0));
        be_at(i == 40 ? &rare : &usual);
        burn(i == 40 ? 100 * MS : MS);
        be_at(NULL);
        await_at("handler", i == 40 ? 12 : 13);
        finish_task(task);
    }
    finish();
#define OF_SLOWEST "from instance_parts join instances on id = instance where rank = 1 and "
    assert_sampled_near(number("select sum(cpu_ns) " OF_SLOWEST "function = 'rare'"), 100 * MS, 25);
    assert_rows("select site_line " OF_SLOWEST "state = 'await'", "12");
    assert_rows("select count(*) " OF_SLOWEST "function = 'usual'", "0");
}

TEST_CASE(a_long_turn_is_a_stall_with_its_line_and_the_tasks_that_it_held_up) {
    const test_stack hashing = {1, {at("login", 21)}};
    start_walking("record=samples");
    vms_task *others[3], *blocker = new_task("login");
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        vms_task_enter(thread, others[i] = new_task("ping"));
        await_at("ping", 1);
    }
    for (int round = 0; round < 8; round++) {
        vms_task_enter(thread, blocker);
        be_at(&hashing);
        burn(60 * MS);
        be_at(NULL);
        await_at("login", 22);
        for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
            vms_task_enter(thread, others[i]);
            await_at("ping", 1);
        }
    }
    vms_task_free(blocker);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        vms_task_free(others[i]);
    finish();
    assert_rows("select count(*), max(ready) from stalls where function = 'login'", "8|3");
    assert_rows("select function, site_line from findings where rule = 'blocked-loop'", "login|21");
}

TEST_CASE(regions_past_the_limit_on_names_are_pooled_and_counted) {
    start_walking("record=samples");
    for (int i = 0; i < 10500; i++) {
        g_autofree char *name = g_strdup_printf("GET /users/%d", i);
        vms_fn id = region(name);
        vms_span_begin(thread, id);
        vms_span_end(thread, id);
    }
    run_region("GET /users/0", 0);
    finish();
    assert_rows("select count(*), sum(count) from regions", "10001|10501");
    assert_int_equal(region_figure("(other regions)", "count"), 500);
    assert_int_equal(region_figure("GET /users/0", "count"), 2);
    assert_int_equal(lost("names of regions*"), 500);
}

TEST_CASE(a_forked_child_does_not_count_its_parents_waits_or_runs) {
    start_walking("record=samples");
    vms_task *task = new_task("handler");
    vms_task_enter(thread, task);
    vms_span_begin(thread, region("request"));
    await_at("handler", 2);
    pid_t child = fork();
    if (!child) {
        avoid_parents_stacks();
        doze(10 * MS);
        finish_task(task);
        vms_thread_end(thread);
        vms_stop(recording);
        _exit(0);
    }
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    finish_task(task);
    finish();
    assert_int_equal(number("select count(*) from processes"), 2);
    assert_int_equal(region_figure("request", "count"), 1);
    assert_rows("select distinct process from nodes join threads on thread = threads.id "
                "where await_ns > 0",
                "0");
}

enum { TASKS = 8, WORKERS = 3 };

typedef struct shared_tasks {
    pthread_mutex_t lock;
    vms_task *ready[TASKS];
    size_t turns;
    vms_fn request;
    vms_location place;
} shared_tasks;

static void *take_turns(void *argument) {
    shared_tasks *shared = argument;
    vms_thread *own = vms_thread_begin(recording, "worker", 0, NULL);
    for (int i = 0; i < 2000; i++) {
        pthread_mutex_lock(&shared->lock);
        vms_task *task = shared->ready[shared->turns++ % TASKS];
        vms_task_enter(own, task);
        vms_span_end(own, shared->request);
        vms_span_begin(own, shared->request);
        vms_task_await(own, &shared->place, 1);
        pthread_mutex_unlock(&shared->lock);
    }
    vms_thread_end(own);
    return NULL;
}

TEST_CASE(tasks_move_between_threads_with_their_regions) {
    start_walking("record=samples flush=0.01");
    shared_tasks shared = {
        .lock = PTHREAD_MUTEX_INITIALIZER, .request = region("request"), .place = at("handler", 2)};
    for (int i = 0; i < TASKS; i++)
        shared.ready[i] = new_task("handler");
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, take_turns, &shared);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    for (int i = 0; i < TASKS; i++)
        finish_task(shared.ready[i]);
    finish();
    assert_int_equal(region_figure("request", "count"), WORKERS * 2000);
}

TEST_CASE(a_request_that_a_child_task_names_ends_with_its_owner) {
    start_walking("record=samples");
    vms_task *owner = new_task("server");
    uint64_t begin = vms_now_ns();
    vms_task_enter(thread, owner);
    vms_task *child = new_task("router");
    await_at("middleware", 4);
    uint64_t slept = doze(10 * MS);
    vms_task_enter(thread, child);
    vms_request_begin(thread, owner, region("GET /"), begin);
    vms_task_finish(thread);
    vms_task_free(child);
    slept += doze(10 * MS);
    vms_task_enter(thread, owner);
    assert_true(vms_span_end(thread, region("GET /")));
    vms_task_finish(thread);
    vms_task_free(owner);
    finish();
    assert_int_equal(region_figure("GET /", "count"), 1);
    assert_true(region_figure("GET /", "total_ns") >= (int64_t)slept);
}

TEST_CASE(a_request_outlives_its_router_and_replaces_an_inherited_one) {
    start_walking("record=calls");
    vms_task *task = new_task("server");
    for (int i = 0; i < 50; i++) {
        vms_task_enter(thread, task);
        vms_enter(thread, script("router"), VMS_TIER_INTERP, 1);
        vms_request_begin(thread, task, region("GET /"), 0);
        vms_exit(thread, 1);
        vms_task *next = new_task("server");
        assert_true(vms_span_end(thread, region("GET /")));
        vms_task_finish(thread);
        vms_task_free(task);
        task = next;
    }
    vms_task_free(task);
    finish();
    assert_int_equal(region_figure("GET /", "count"), 50);
    assert_int_equal(number("select max(depth) from nodes"), 2);
}

TEST_CASE(a_task_that_stops_inside_a_coroutine_takes_that_with_it) {
    start_walking("record=calls");
    vms_task *task = new_task("handler");
    vms_task_enter(thread, task);
    vms_enter(thread, script("handler"), VMS_TIER_INTERP, 1);
    vms_stack_resume(thread, NULL);
    vms_enter(thread, script("generator"), VMS_TIER_INTERP, 2);
    vms_task_park(thread);
    assert_int_equal(vms_current_fn(thread), 0);
    vms_task_enter(thread, task);
    vms_stack_suspend(thread, NULL);
    assert_int_equal(vms_current_fn(thread), script("handler"));
    vms_task_finish(thread);
    vms_task_free(task);
    finish();
}

TEST_CASE(a_task_that_is_named_later_counts_once_and_only_then) {
    start_walking("record=samples");
    vms_task *named = vms_task_new(thread, 0, VMS_TASK_NAMED_LATER);
    vms_task_free(vms_task_new(thread, 0, VMS_TASK_NAMED_LATER));
    vms_task_name(thread, named, script("job"));
    vms_task_name(thread, named, script("other"));
    vms_task_free(named);
    finish();
    assert_int_equal(number("select sum(count) from tasks"), 1);
    assert_int_equal(number("select count from tasks where entry = 'job'"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(suspended_time_goes_to_the_line_that_awaits_and_to_no_thread),
        TEST(a_parked_generator_does_not_await),
        TEST(a_wait_that_never_ends_has_its_time_so_far),
        TEST(a_pause_adds_nothing_to_a_wait),
        TEST(a_task_that_waits_for_others_has_their_waits_on_its_stack),
        TEST(tasks_that_wait_for_each_other_still_gain_time),
        TEST(interleaved_requests_keep_their_own_work_and_waiting),
        TEST(they_do_so_with_calls_too),
        TEST(a_task_keeps_its_creators_region_after_a_turn_inside_it),
        TEST(a_task_that_another_request_wakes_is_not_in_that_request),
        TEST(a_task_that_runs_the_loop_holds_nothing_up),
        TEST(durations_give_exact_counts_and_close_percentiles),
        TEST(the_slowest_runs_keep_their_own_samples_and_awaits),
        TEST(a_long_turn_is_a_stall_with_its_line_and_the_tasks_that_it_held_up),
        TEST(regions_past_the_limit_on_names_are_pooled_and_counted),
        TEST(a_forked_child_does_not_count_its_parents_waits_or_runs),
        TEST(tasks_move_between_threads_with_their_regions),
        TEST(a_request_that_a_child_task_names_ends_with_its_owner),
        TEST(a_request_outlives_its_router_and_replaces_an_inherited_one),
        TEST(a_task_that_stops_inside_a_coroutine_takes_that_with_it),
        TEST(a_task_that_is_named_later_counts_once_and_only_then),
    };
    return run_statistical_tests("tasks", tests);
}
