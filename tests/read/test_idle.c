#include "analyze/idle.h"
#include "testing.h"

enum { MAIN = true, OTHER = false };

static runtime_family family;

/* Frames are outermost first, between semicolons, as "name@file". One with no file is native, and
 * a library's file starts with a slash. */
static bool is_idle_in(vms_state state, bool on_main_thread, const char *frames) {
    g_auto(GStrv) parts = g_strsplit(frames, ";", -1);
    size_t depth = g_strv_length(parts);
    g_autofree model_function *stack = g_new0(model_function, depth + 1);
    for (size_t i = 0; i < depth; i++) {
        char *file = strchr(parts[i], '@');
        if (file)
            *file++ = '\0';
        stack[depth - 1 - i] = (model_function){.name = parts[i],
                                                .file = file,
                                                .kind = file ? VMS_KIND_SCRIPT : VMS_KIND_NATIVE,
                                                .library = !file || *file == '/'};
    }
    return idle_is_wait_for_work(
        &(model_wait){.process = &(model_process){.family = family, .has_forked = true},
                      .thread = &(model_thread){0},
                      .on_main_thread = on_main_thread,
                      .state = state,
                      .stack = stack,
                      .depth = depth});
}

static bool is_idle(bool on_main_thread, const char *frames) {
    return is_idle_in(VMS_STATE_BLOCKED, on_main_thread, frames);
}

#define JOIN "Thread.join@/lib/threading.py;lock.acquire"
#define THREAD "Thread._bootstrap@/lib/threading.py;"
#define QUEUE "Queue.get@/lib/queue.py;Condition.wait@/lib/threading.py"
#define POOL THREAD "_worker@/lib/concurrent/futures/thread.py"
#define GUNICORN "<module>@bin/gunicorn;Arbiter.run@/lib/gunicorn/arbiter.py;"
#define PUMA "block in Puma::ThreadPool#spawn_thread@/gems/puma/thread_pool.rb;"
#define EVENT_LOOP "BaseEventLoop._run_once@/lib/asyncio/base_events.py;select@/lib/selectors.py"

static void waits_for_work_are_idle(G_GNUC_UNUSED void **state) {
    assert_true(is_idle(OTHER, POOL));
    assert_true(is_idle(OTHER, THREAD "worker@app.py;" QUEUE));
    assert_true(
        is_idle(OTHER, "block in <main>@app.rb;Kernel#loop;block@app.rb;Thread::Queue#pop"));
    assert_true(
        is_idle(OTHER, PUMA "Thread::Mutex#synchronize;" PUMA "Thread::ConditionVariable#wait"));
    assert_true(is_idle(OTHER, "block in Reaper@/gems/reaper.rb;Kernel#sleep"));
    assert_true(is_idle(MAIN, GUNICORN "Arbiter.sleep@/lib/gunicorn/arbiter.py;select.select"));
    assert_true(is_idle(MAIN, GUNICORN "SyncWorker.wait@/lib/gunicorn/workers/sync.py"));
    assert_true(is_idle(MAIN, "<module>@app.py;" EVENT_LOOP));
    assert_true(is_idle(MAIN, "serve@app.py;socket.accept@/lib/socket.py"));
    assert_true(is_idle(MAIN, "<main>@master.rb;Process.waitall"));
    assert_true(is_idle(MAIN, "Puma::Cluster#run@vendor/puma/cluster.rb;IO#wait_readable"));
    assert_true(is_idle(MAIN, "(main chunk)@app.lua;luv.run"));
    assert_true(is_idle(OTHER, "Popen2IO.read@/lib/execnet/gateway_base.py;BufferedReader.read"));
    assert_true(is_idle(MAIN, "DSession.loop_once@/lib/xdist/dsession.py;" QUEUE));
    assert_true(is_idle(MAIN, ""));
}

static void waits_inside_a_request_are_not(G_GNUC_UNUSED void **state) {
    assert_false(is_idle(OTHER, POOL ";view@app.py;" QUEUE));
    assert_false(is_idle(OTHER, POOL ";view@app.py;" EVENT_LOOP));
    assert_false(is_idle(OTHER, POOL ";fetch@/lib/client.py;" QUEUE));
    assert_false(is_idle(OTHER, THREAD "dispatch@/lib/other_server.py;view@app.py;" QUEUE));
    assert_false(is_idle(OTHER, PUMA "PG#exec@/gems/pg.rb;IO#wait_readable"));
    assert_false(is_idle(MAIN, "(main chunk)@app.lua;luv.run;respond@app.lua;luv.run"));
    assert_false(is_idle(MAIN, GUNICORN "view@app.py;posix.waitpid"));
    assert_false(is_idle(MAIN, GUNICORN "read@/lib/gunicorn/http/unreader.py;socket.recv"));
}

static void waits_of_the_programs_own_are_not(G_GNUC_UNUSED void **state) {
    assert_false(is_idle(MAIN, "main@app.py;time.sleep"));
    assert_false(is_idle(MAIN, "main@app.py;" QUEUE));
    assert_false(is_idle(MAIN, "main@app.py;Popen._wait@/lib/subprocess.py;posix.waitpid"));
    assert_false(is_idle(MAIN, "serve_forever@my/socketserver.py"));
    assert_false(is_idle(OTHER, THREAD "debit@app.py;lock.acquire"));
    assert_false(is_idle(OTHER, THREAD "job@app.py;checkout@/lib/pool.py;" QUEUE));
    assert_false(is_idle(OTHER, THREAD "download@/lib/client.py;socket.recv"));
}

static void
a_script_that_joins_its_threads_is_idle_and_a_request_is_not(G_GNUC_UNUSED void **state) {
    assert_true(is_idle(MAIN, "<module>@app.py;main@app.py;" JOIN));
    assert_true(is_idle(MAIN, "_run_code@/lib/runpy.py;<module>@app.py;" JOIN));
    assert_true(is_idle(MAIN, "<main>@app.rb;Array#each;Thread#join"));
    assert_false(is_idle(MAIN, GUNICORN "view@app.py;" JOIN));
    assert_false(is_idle(MAIN, "<module>@app.py;serve@/lib/other_server.py;view@app.py;" JOIN));
    assert_false(is_idle(MAIN, "application@app.py;" JOIN));
    assert_false(is_idle(OTHER, THREAD "job@app.py;" JOIN));
}

static void a_wait_for_the_global_lock_is_idle_only_in_a_librarys_loop(G_GNUC_UNUSED void **state) {
    vms_state queued = VMS_STATE_GLOBAL_LOCK;
    assert_true(is_idle_in(queued, OTHER, "handle_servers@/gems/puma/server.rb;IO.select"));
    assert_true(is_idle_in(queued, OTHER, "block in Reaper@/gems/reaper.rb;Kernel#sleep"));
    assert_false(is_idle_in(queued, OTHER, "handle_servers@/gems/puma/server.rb"));
    assert_false(is_idle_in(queued, OTHER, THREAD "worker@app.py;" QUEUE));
    assert_false(is_idle_in(queued, OTHER, THREAD EVENT_LOOP));
    assert_false(is_idle_in(queued, MAIN, "<module>@app.py;" EVENT_LOOP));
    assert_false(is_idle_in(queued, OTHER, PUMA "PG#exec@/gems/pg.rb;IO#wait_readable"));
}

#define JAVA_JOIN "java.lang.Thread.join@/java/lang/Thread.java;java.lang.Object.wait"

static void on_hotspot_and_moarvm_masters_and_reapers_are_idle(G_GNUC_UNUSED void **state) {
    family = RUNTIME_HOTSPOT;
    assert_true(is_idle(MAIN, "App.main@App.java;" JAVA_JOIN));
    assert_false(is_idle(OTHER, "App.serve@App.java;" JAVA_JOIN));
    assert_false(is_idle(MAIN, "App.main@App.java;java.lang.Thread.sleep"));
    assert_false(is_idle(OTHER, "App.retry@App.java;java.lang.Thread.sleep"));
    assert_true(is_idle(OTHER, "Reaper.run@/lib/Reaper.java;java.lang.Thread.sleep"));
    assert_false(is_idle(OTHER, "Client.run@/lib/Client.java;sun.nio.ch.Net.read"));
    family = RUNTIME_MOAR;
    assert_true(is_idle(MAIN, "<unit>@app.raku;await@/src/core.c/Awaiter.pm6"));
    assert_false(is_idle(MAIN, "<unit>@app.raku;sleep@/src/core.c/Date.pm6"));
    family = RUNTIME_OTHER;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_for_work_are_idle),
        cmocka_unit_test(waits_inside_a_request_are_not),
        cmocka_unit_test(waits_of_the_programs_own_are_not),
        cmocka_unit_test(a_script_that_joins_its_threads_is_idle_and_a_request_is_not),
        cmocka_unit_test(a_wait_for_the_global_lock_is_idle_only_in_a_librarys_loop),
        cmocka_unit_test(on_hotspot_and_moarvm_masters_and_reapers_are_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
