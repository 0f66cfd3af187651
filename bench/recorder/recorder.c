/* Drives the C API and prints one figure:  bench_recorder CASE SIZE PROFILE */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vmscope/vmscope.h>

static vms_recording *recording;
static vms_thread *thread;

static double peak_resident_bytes(void) {
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    double kilobytes = 0;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            kilobytes = strtod(line + 6, NULL);
    fclose(status);
    return kilobytes * 1024;
}

static vms_fn new_functions(size_t count) {
    vms_fn first = vms_fn_reserve(VMS_KIND_SCRIPT);
    while (--count)
        vms_fn_reserve(VMS_KIND_SCRIPT);
    return first;
}

/* A VM runs other code between probes, so the compiler must not merge them. */
static inline void call(vms_fn fn) {
    vms_enter(thread, fn, VMS_TIER_INTERP, 0);
    __asm__ volatile("" ::: "memory");
    vms_exit(thread, 0);
    __asm__ volatile("" ::: "memory");
}

/* Nanoseconds for an enter and exit, under a node whose children are called in random order. */
static double pair_ns(size_t children) {
    enum { ORDER = 1 << 16, PAIRS = 1 << 25 };
    static vms_fn order[ORDER];
    vms_fn first = new_functions(children);
    for (size_t i = 0; i < ORDER; i++)
        call(order[i] = first + (vms_fn)(i < children ? i : (size_t)random() * children >> 31));
    uint64_t start = vms_now_ns();
    for (size_t i = 0; i < PAIRS; i++)
        call(order[i % ORDER]);
    return (double)(vms_now_ns() - start) / PAIRS;
}

/* Random walks give a tree with few children at most nodes, as real programs have. */
static void walk_paths(vms_fn first, size_t paths) {
    enum { DEPTH = 8 };
    srandom(1);
    while (paths--) {
        for (int depth = 0; depth < DEPTH; depth++)
            vms_enter(thread, first + (vms_fn)(random() % 6) * 7, VMS_TIER_INTERP, 0);
        vms_unwind_to(thread, VMS_FRAME_BASE);
    }
}

static double tree_bytes(size_t paths) {
    vms_fn first = new_functions(64);
    double before = peak_resident_bytes();
    walk_paths(first, paths);
    vms_flush(recording);
    return peak_resident_bytes() - before;
}

/* Peak memory after the same paths are walked and written this many times. */
static double repeated_bytes(size_t rounds) {
    vms_fn first = new_functions(64);
    while (rounds--) {
        walk_paths(first, 50000);
        vms_flush(recording);
    }
    return peak_resident_bytes();
}

static void allocate_objects(size_t count) {
    for (size_t i = 1; i <= count; i++)
        vms_alloc(thread, 0x7f0000000000 + i * 48, 48, VMS_LABEL_WORDS, i % 64, 0);
}

static double object_bytes(size_t count) {
    double before = peak_resident_bytes();
    allocate_objects(count);
    return (peak_resident_bytes() - before) / (double)count;
}

static double objects_ns(size_t count) {
    uint64_t start = vms_now_ns();
    allocate_objects(count);
    vms_census(recording);
    for (size_t i = 1; i <= count; i++)
        vms_free(thread, 0x7f0000000000 + i * 48, 48, VMS_FREED_BY_COLLECTOR);
    return (double)(vms_now_ns() - start);
}

static void *live_briefly(void *fn) {
    vms_thread *own = vms_thread_begin(recording, "worker", 0, NULL);
    vms_enter(own, *(vms_fn *)fn, VMS_TIER_INTERP, 0);
    vms_alloc(own, 4096, 48, VMS_LABEL_WORDS, 1, 0);
    vms_free(own, 4096, 48, VMS_FREED_DIRECTLY);
    vms_thread_end(own);
    return NULL;
}

/* Peak memory after this many threads have come and gone. */
static double thread_bytes(size_t count) {
    vms_fn fn = new_functions(1);
    for (pthread_t worker; count--; pthread_join(worker, NULL))
        if (pthread_create(&worker, NULL, live_briefly, &fn) != 0)
            exit(1);
    return peak_resident_bytes();
}

static const struct {
    const char *name;
    const char *features;
    double (*run)(size_t size);
} cases[] = {{"pair", "calls", pair_ns},
             {"tree-bytes", "calls", tree_bytes},
             {"repeated-bytes", "calls", repeated_bytes},
             {"thread-bytes", "calls,live", thread_bytes},
             {"object-bytes", "live", object_bytes},
             {"objects", "live", objects_ns}};

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 4 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) != 0)
            continue;
        vms_options *options = vms_options_new();
        vms_options_set(options, "record", cases[i].features);
        vms_options_set(options, "output", argv[3]);
        vms_host host = {.size = sizeof host, .supported = VMS_RECORD_ALL};
        if (vms_start(&host, options, &recording) != VMS_OK) {
            fprintf(stderr, "%s\n", vms_error());
            return 1;
        }
        thread = vms_thread_begin(recording, "main", 0, NULL);
        printf("%f\n", cases[i].run(strtoul(argv[2], NULL, 10)));
        return 0;
    }
    fputs("usage: bench_recorder CASE SIZE PROFILE\n", stderr);
    return 2;
}
