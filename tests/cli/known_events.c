/* Reports a fixed series of events through the C API, so that tests know what each view must show.
 *   cli_known_events all|deep|wide [NAME]
 * NAME, if given, is added to every name, path, type and reason. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <vmscope/vmscope.h>

enum { MANY = 100000, MILLISECOND = 1000000 };

static vms_recording *recording;
static vms_thread *thread;
static const char *suffix = "";

static const char *decorated(const char *name) {
    static char text[512];
    snprintf(text, sizeof text, "%s%s", name, suffix);
    return text;
}

static vms_label label(const char *name) { return vms_label_intern(decorated(name)); }

static vms_fn function(const char *name, uint32_t line) {
    char file[512];
    snprintf(file, sizeof file, "%s", decorated("app.src"));
    return vms_fn_intern(VMS_KIND_SCRIPT, decorated(name), file, line);
}

static void enter(const char *name, uint32_t line, vms_tier tier) {
    vms_enter(thread, function(name, line), tier, 0);
}

static void leave(void) { vms_exit(thread, 0); }

static uint64_t cpu_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000 * MILLISECOND + (uint64_t)now.tv_nsec;
}

static void spin(uint64_t milliseconds) {
    for (uint64_t end = cpu_now() + milliseconds * MILLISECOND; cpu_now() < end;)
        continue;
}

static void spend_time(void) {
    enter("busy", 10, VMS_TIER_INTERP);
    uint64_t start = vms_now_ns();
    spin(40);
    vms_sample(thread, &(vms_location){function("busy", 10), VMS_TIER_INTERP, 12}, 1, NULL);
    for (int i = 0; i < 7; i++) {
        enter("helper", 20, VMS_TIER_JIT);
        leave();
    }
    leave();
    /* However loaded the machine is, the sleep is the longest wait. */
    uint64_t wait = 2 * (vms_now_ns() - start);
    enter("sleepy", 30, VMS_TIER_JIT);
    nanosleep(&(struct timespec){wait / 1000000000, wait % 1000000000}, NULL);
    for (int i = 0; i < 1200; i++) {
        enter("helper", 20, VMS_TIER_JIT);
        leave();
    }
    vms_lock_wait(thread, label("queue"), 3 * MILLISECOND);
    vms_lock_wait(thread, label("queue"), 5 * MILLISECOND);
    leave();
    for (int i = 0; i < 5; i++)
        enter("recurse", 40, VMS_TIER_JIT);
    for (int i = 0; i < 5; i++)
        leave();
}

/* Returns the address of the first. */
static uintptr_t allocate(int count, size_t bytes, const char *type, uint32_t line,
                          uint32_t flags) {
    static uintptr_t next = 4096;
    uintptr_t first = next;
    for (int i = 0; i < count; i++, next += bytes)
        if (vms_alloc_wanted(thread, bytes))
            vms_alloc(thread, next, bytes, label(type), line, flags);
    return first;
}

static void use_memory(void) {
    enter("build", 50, VMS_TIER_JIT);
    allocate(100, 800, "Cache", 51, 0);
    allocate(10, 80, "Leak", 52, VMS_OBJECT_MUTABLE);
    vms_census(recording);
    allocate(500, 80, "Leak", 52, VMS_OBJECT_MUTABLE);
    uintptr_t garbage = allocate(2000, 48, "Temporary", 53, 0);

    vms_gc gc = {.size = sizeof gc};
    vms_gc_begin(thread, &gc, VMS_GC_FULL);
    vms_fn mark = vms_fn_intern(VMS_KIND_PHASE, decorated("mark"), NULL, 0);
    vms_span_begin(thread, mark);
    spin(2);
    vms_span_end(thread, mark);
    for (uintptr_t i = 0; i < 2000; i++)
        vms_free(thread, garbage + 48 * i, 48, VMS_FREED_BY_COLLECTOR);
    gc.cleared_bytes = 2000 * 48;
    gc.cause = label("allocation");
    vms_gc_end(thread, &gc);
    vms_census(recording);
    leave();
}

static void observe(const char *operand, uint32_t types, int times) {
    vms_site *site = vms_site_new(function("busy", 10), 13, label(operand), MANY);
    for (int i = 0; i < times; i++) {
        vms_type type = {.name = label("Shape"), .shape = (uint32_t)i % types};
        vms_observe(site, vms_observation_intern(&type, NULL));
    }
}

static void optimise(void) {
    vms_jit_event events[] = {
        {.kind = VMS_JIT_ABORT,
         .fn = function("busy", 10),
         .line = 11,
         .reason = label("cannot compile closures"),
         .cause_fn = function("helper", 20),
         .cause_line = 21,
         .count = 12},
        {.kind = VMS_JIT_DEOPT_ONE,
         .fn = function("sleepy", 30),
         .line = 33,
         .reason = label("type guard"),
         .count = 5000},
        {.kind = VMS_JIT_GENERIC, .fn = function("busy", 10), .line = 12, .reason = label("ADD")}};
    for (size_t i = 0; i < sizeof events / sizeof *events; i++) {
        events[i].size = sizeof *events;
        vms_jit(thread, &events[i]);
    }
    observe("steady", 1, 5000);
    observe("restless", 6, 600);
    vms_count(vms_counter_intern("cache", decorated("misses"), "Lookups that failed", "count"),
              4321);
    vms_histogram *depths = vms_histogram_intern(decorated("depth"), VMS_SCALE_LOG2, 8);
    for (uint64_t value = 4; value < 8; value++)
        vms_histogram_add(depths, value);
}

static void *work_on_another_thread(void *unused) {
    vms_thread *worker =
        vms_thread_begin(recording, decorated("worker"), vms_thread_id(thread), NULL);
    vms_enter(worker, function("background", 60), VMS_TIER_JIT, 0);
    spin(1);
    vms_exit(worker, 0);
    vms_thread_end(worker);
    return unused;
}

static void report_all(void) {
    enter("main", 1, VMS_TIER_JIT);
    spend_time();
    use_memory();
    optimise();
    leave();
    pthread_t worker;
    pthread_create(&worker, NULL, work_on_another_thread, NULL);
    pthread_join(worker, NULL);
    vms_note(recording, VMS_RECORD_ALLOC, decorated("Small integers are not objects."));
    vms_loss(recording, decorated("samples in callbacks"), 3);
}

static void report_many_functions(bool nested) {
    for (uint32_t i = 1; i <= MANY; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%u", i);
        enter(name, i, VMS_TIER_INTERP);
        if (i == MANY)
            use_memory();
        if (!nested)
            leave();
    }
}

int main(int argc, char **argv) {
    vms_host host = {.size = sizeof host,
                     .runtime = "Known events 1.0",
                     .supported = VMS_RECORD_ALL,
                     .defaults = VMS_RECORD_ALL & ~VMS_RECORD_TRACE,
                     .flags = VMS_HOST_TIERS | VMS_HOST_MUTABILITY};
    if (argc < 2 || vms_start(&host, NULL, &recording) != VMS_OK)
        return EXIT_FAILURE;
    suffix = argc > 2 ? argv[2] : "";
    thread = vms_thread_begin(recording, "main", 0, NULL);
    if (strcmp(argv[1], "all") == 0)
        report_all();
    else
        report_many_functions(strcmp(argv[1], "deep") == 0);
    vms_stop(recording);
    vms_thread_end(thread);
    vms_release(recording);
    return EXIT_SUCCESS;
}
