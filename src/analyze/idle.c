/* A stack that waits is read from the inside: first the means of waiting, such as a queue and its
 * condition, and then the waiter, which is the code that chose to wait. The same queue or select
 * serves a database driver and a server's loop, so the waiter decides.
 *
 * Idle time is set aside by those who read a profile. A wait in doubt is therefore not idle. */
#include "analyze/idle.h"

#include <string.h>

/* A thread with no more library frames than this is at its own loop, and not deep in a job. */
enum { MOST_HOUSEKEEPING_FRAMES = 4 };

typedef enum wait_kind {
    WAIT_OTHER, /* Any other wait, such as a read. */
    WAIT_PARKED,
    WAIT_QUEUE,
    WAIT_ACCEPT,
    WAIT_CHILD
} wait_kind;

typedef struct library_code {
    const char *file; /* The end of its path. */
    const char *name; /* A glob, or NULL for all of the file. */
} library_code;

/* Script code that only carries out a wait, or starts a thread. */
static const library_code means[] = {{"/threading.py", NULL},
                                     {"/queue.py", NULL},
                                     {"/selectors.py", NULL},
                                     {"/socket.py", "*accept"},
                                     {"/socket.py", "*readinto"},
                                     {"/ssl.py", "*accept"},
                                     {"/concurrent/futures/_base.py", "wait"},
                                     {"/multiprocessing/connection.py", NULL},
                                     {"/multiprocessing/queues.py", NULL},
                                     {"/multiprocessing/synchronize.py", NULL},
                                     {"/multiprocessing/popen_fork.py", "Popen.wait"},
                                     {"/multiprocessing/popen_fork.py", "Popen.poll"},
                                     {"/multiprocessing/process.py", "BaseProcess.join"},
                                     {"/monitor.rb", NULL},
                                     {"/socket.rb", "*accept*"},
                                     {"java/lang/Object.java", "*.wait*"},
                                     {"java/lang/Thread.java", NULL},
                                     {"jdk/internal/misc/InnocuousThread.java", NULL},
                                     {0}};

/* Code that hands out work, and has none when it waits. */
static const library_code work_loops[] = {
    {"/concurrent/futures/thread.py", "_worker"},
    {"/concurrent/futures/process.py", "_process_worker"},
    {"/concurrent/futures/process.py", "*wait_result_broken*"},
    {"/multiprocessing/pool.py", "worker"},
    {"/multiprocessing/pool.py", "Pool._handle_*"},
    {"/multiprocessing/pool.py", "Pool._wait_for_updates"},
    {"/multiprocessing/resource_tracker.py", "main"},
    {"/multiprocessing/forkserver.py", "main"},
    {"/socketserver.py", "*serve_forever"},
    {"/http/server.py", "*handle_one_request"},
    {"/django/core/servers/basehttp.py", "*handle_one_request"},
    {"/gunicorn/arbiter.py", NULL},
    {"/gunicorn/workers/sync.py", "*.wait"},
    {"/gunicorn/workers/sync.py", "*.run_for_*"},
    {"/gunicorn/workers/gthread.py", "*.run"},
    {"/gunicorn/workers/gthread.py", "*.wait_for_*"},
    {"/uvicorn/supervisors/multiprocess.py", NULL},
    {"/uvicorn/supervisors/basereload.py", NULL},
    {"/django/utils/autoreload.py", "*.tick"},
    {"/anyio/_backends/_asyncio.py", "WorkerThread.run"},
    {"/execnet/gateway_base.py", "Popen2IO.read"},
    {"/execnet/gateway_base.py", "*integrate_as_primary_thread"},
    {"/execnet/gateway_base.py", "Channel.receive"},
    {"/xdist/remote.py", "TestQueue.get"},
    {"/xdist/dsession.py", "*.loop_once"},
    {"/pytest_rerunfailures.py", "*._sock_recv"},
    {"/waitress/task.py", "*.handler_thread"},
    {"/waitress/wasyncore.py", "poll*"},
    {"/puma/thread_pool.rb", NULL},
    {"/puma/reactor.rb", "*select_loop"},
    {"/puma/server.rb", "*handle_servers"},
    {"/puma/client.rb", "*#reset"},
    {"/puma/single.rb", NULL},
    {"/puma/cluster.rb", NULL},
    {"/puma/cluster/worker.rb", NULL},
    {"/webrick/server.rb", "*#start"},
    {"/webrick/httpserver.rb", "*#run"},
    {"/unicorn/http_server.rb", "*#worker_loop"},
    {"/unicorn/http_server.rb", "*#master_sleep"},
    {"/ruby_thread_pool_executor.rb", "*create_worker"},
    {0}};

/* These wait for work too, unless a request started them to wait for something of its own. */
static const library_code event_loops[] = {{"/asyncio/base_events.py", "*._run_once"},
                                           {"/asyncio/runners.py", "*run"},
                                           {"/gevent/hub.py", "Hub.run"},
                                           {0}};

/* These run the real program as children, and wait for them. */
static const library_code supervisors[] = {{"/django/utils/autoreload.py", "restart_with_reloader"},
                                           {"/execnet/multi.py", "*terminate*"},
                                           {"/execnet/gateway_base.py", "WorkerPool.waitall"},
                                           {0}};

/* These wait for threads or workers, whose own time is in the profile. */
static const library_code joins[] = {{"/threading.py", "Thread.join"},
                                     {"/threading.py", "_shutdown"},
                                     {"/concurrent/futures/_base.py", NULL},
                                     {"/multiprocessing/pool.py", NULL},
                                     {"/multiprocessing/process.py", "BaseProcess.join"},
                                     {"java/lang/Thread.java", "*.join"},
                                     {".java", "java.util.concurrent.*.awaitTermination"},
                                     {".java", "java.util.concurrent.*.invokeAll"},
                                     {".java", "java.util.concurrent.ExecutorService.close"},
                                     {"/FutureTask.java", "*.get"},
                                     {"/ForkJoinTask.java", "*.awaitDone"},
                                     {"/CompletableFuture.java", "*.waitingGet"},
                                     {"/Awaiter.pm6", NULL},
                                     {"/Thread.pm6", "finish"},
                                     {"/Thread.pm6", "join"},
                                     {"/Promise.pm6", "result"},
                                     {0}};

static const struct {
    const char *name;
    wait_kind kind;
} kinds[] = {
    {"*Queue.get", WAIT_QUEUE},  {"*Queue#pop", WAIT_QUEUE},     {"*Queue#shift", WAIT_QUEUE},
    {"*Queue#deq", WAIT_QUEUE},  {"*accept", WAIT_ACCEPT},       {"*accept_loop", WAIT_ACCEPT},
    {"posix.wait*", WAIT_CHILD}, {"Process.wait*", WAIT_CHILD},  {"BaseProcess.join", WAIT_CHILD},
    {"*select", WAIT_PARKED},    {"*poll", WAIT_PARKED},         {"*sleep", WAIT_PARKED},
    {"*wait", WAIT_PARKED},      {"*wait_readable", WAIT_PARKED}};

/* Whether a function is in a list. A vendored package is in no library folder, so an entry that
 * names a folder matches outside those too. */
static bool is_listed(const library_code *list, const model_function *function) {
    for (; function->file && list->file; list++)
        if (g_str_has_suffix(function->file, list->file) &&
            (function->library || strchr(list->file + 1, '/')) &&
            (!list->name || vms__text_matches(list->name, function->name)))
            return true;
    return false;
}

static bool is_native_loop(const model_function *function) {
    static const char *const names[] = {"luv.run", "uv.run", NULL};
    return function->kind == VMS_KIND_NATIVE && g_strv_contains(names, function->name);
}

static bool is_means(const model_function *function) {
    return function->kind != VMS_KIND_SCRIPT || is_listed(means, function) ||
           (function->file && g_str_has_prefix(function->file, "<internal:"));
}

static bool is_own(const model_function *function) {
    return !function->library && !is_means(function);
}

/* The kind of wait that the frames inside `waiter` make. The outermost of their names decides,
 * because a queue waits on a condition, and that on a lock. */
static wait_kind kind_of(const model_wait *wait, size_t waiter) {
    for (size_t i = waiter; i-- > 0;)
        for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++)
            if (vms__text_matches(kinds[k].name, wait->stack[i].name))
                return kinds[k].kind;
    return WAIT_OTHER;
}

/* Whether a wait is part of a request: it is in a region, or in the user's code that a loop called.
 * On the main thread, library frames that are not listed may only have launched the program. On any
 * other thread they are taken for a loop. */
static bool is_in_request(const model_wait *wait) {
    bool is_under_loop = false;
    for (size_t i = wait->depth; i-- > 0;) {
        const model_function *function = &wait->stack[i];
        if (function->kind == VMS_KIND_REGION || (is_under_loop && is_own(function)))
            return true;
        is_under_loop |= is_listed(work_loops, function) || is_listed(event_loops, function) ||
                         is_native_loop(function) ||
                         (!wait->on_main_thread && function->library && !is_means(function));
    }
    return false;
}

/* Whether a library started the thread for itself, as it does a reaper or a timeout thread. */
static bool is_housekeeping(const model_wait *wait) {
    size_t frames = 0;
    for (size_t i = 0; i < wait->depth; i++) {
        if (is_own(&wait->stack[i]) || (i && is_listed(work_loops, &wait->stack[i])))
            return false;
        frames += !is_means(&wait->stack[i]);
    }
    return !wait->on_main_thread && frames <= MOST_HOUSEKEEPING_FRAMES;
}

/* Whether the wait is in a listed function, with none of the user's code in between. */
static bool is_inside(const model_wait *wait, const library_code *list) {
    for (size_t i = 0; i < wait->depth && !is_own(&wait->stack[i]); i++)
        if (is_listed(list, &wait->stack[i]))
            return true;
    return false;
}

static bool is_start_of_program(const model_wait *wait, const model_function *function) {
    const char *main_function = model_runtime(wait->process)->main_function;
    return model_is_top_level(function) ||
           (main_function && vms__text_matches(main_function, function->name));
}

/* Whether this is a script's main thread, which waits for the threads that do its work. Code that a
 * library or a host called does not count: it may be a request, and waiting for its helpers is then
 * part of its time. */
static bool is_waiting_master(const model_wait *wait) {
    const char *innermost = wait->stack[0].name;
    if (!wait->on_main_thread ||
        !(is_inside(wait, joins) || g_str_equal(innermost, "Thread#join") ||
          g_str_equal(innermost, "Thread#value")))
        return false;
    const model_function *outermost_own = NULL;
    for (const model_function *each = wait->stack; each < wait->stack + wait->depth; each++) {
        if (outermost_own && !is_own(each) && !is_means(each) &&
            !is_start_of_program(wait, outermost_own))
            return false;
        outermost_own = is_own(each) ? each : outermost_own;
    }
    return !outermost_own || is_start_of_program(wait, outermost_own);
}

static bool is_idle(const model_wait *wait) {
    if (wait->thread->is_service)
        return true;
    /* The program that embeds the VM has nothing for it to run. */
    if (!wait->depth)
        return wait->state == VMS_STATE_BLOCKED;
    if (wait->stack[0].kind == VMS_KIND_PHASE)
        return false;

    size_t waiter = 0;
    while (waiter < wait->depth && is_means(&wait->stack[waiter]))
        waiter++;
    const model_function *code = waiter < wait->depth ? &wait->stack[waiter] : NULL;
    wait_kind kind = kind_of(wait, waiter);
    if (model_runtime(wait->process)->marks_idle_waits)
        return is_waiting_master(wait) ||
               (wait->state == VMS_STATE_BLOCKED && kind == WAIT_PARKED && is_housekeeping(wait));
    bool is_own_wait = code && is_own(code);
    /* A work loop or a reaper that has woken and queues for the global lock is still idle, since it
     * holds up none of the user's code. An event loop is not, because it runs that code itself. */
    if (wait->state == VMS_STATE_GLOBAL_LOCK)
        return kind != WAIT_OTHER && !is_own_wait &&
               ((code && is_listed(work_loops, code)) ||
                (!is_inside(wait, event_loops) && is_housekeeping(wait)));
    if ((code && is_listed(work_loops, code)) || is_inside(wait, supervisors))
        return true;
    if (is_in_request(wait))
        return false;
    if ((code && is_listed(event_loops, code)) || is_native_loop(&wait->stack[0]) ||
        is_waiting_master(wait))
        return true;

    if (kind == WAIT_ACCEPT)
        return true;
    if (!is_own_wait)
        return kind != WAIT_OTHER && kind != WAIT_CHILD && is_housekeeping(wait);
    /* On the main thread, a wait for forked children is idle. On any other thread a wait on a queue
     * is, because that thread takes its next job there, while a main thread takes results. */
    return wait->on_main_thread ? kind == WAIT_CHILD && wait->process->has_forked
                                : kind == WAIT_QUEUE;
}

model_idleness idle_is_wait_for_work(const model_wait *wait) {
    if (!is_idle(wait))
        return NOT_IDLE;
    bool has_helpers =
        wait->on_main_thread && wait->depth &&
        (is_waiting_master(wait) || kind_of(wait, MIN(wait->depth, 1)) == WAIT_CHILD);
    return has_helpers ? IDLE_AS_MASTER : IDLE_FOR_WORK;
}
