/* traced_calls CALLS [PROFILE]
 *
 * Makes that many calls, and prints how many nanoseconds they took. Built with PROBES, it traces
 * them through the C API, and the time includes writing the last of the trace. Built with -pg, it
 * is for uftrace. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <vmscope/vmscope.h>

enum { CALLS_IN_A_ROUND = 4 };

#ifdef PROBES
#define ENTER(fn) vms_enter(thread, fn, VMS_TIER_INTERP, 0)
#define EXIT() vms_exit(thread, 0)
#else
#define ENTER(fn) (void)(fn)
#define EXIT()
#endif

static vms_thread *thread;
static vms_fn outer_fn, inner_fn, leaf_fn;
static volatile uint64_t work;

__attribute__((noinline)) static void leaf(void) {
    ENTER(leaf_fn);
    work++;
    EXIT();
}

__attribute__((noinline)) static void inner(void) {
    ENTER(inner_fn);
    leaf();
    work++;
    EXIT();
}

__attribute__((noinline)) static void outer(void) {
    ENTER(outer_fn);
    inner();
    leaf();
    work++;
    EXIT();
}

static vms_recording *start_tracing(const char *path) {
    vms_host host = {.size = sizeof host, .runtime = "bench", .supported = VMS_RECORD_ALL};
    vms_options *options = vms_options_new();
    vms_recording *recording = NULL;
    if (vms_options_set(options, "output", path) || vms_options_set(options, "record", "trace") ||
        vms_start(&host, options, &recording)) {
        fprintf(stderr, "traced_calls: %s\n", vms_error());
        exit(1);
    }
    vms_options_free(options);
    /* Ids of two bytes, as in a program of realistic size. */
    for (int i = 0; i < 1000; i++)
        vms_fn_reserve(VMS_KIND_SCRIPT);
    outer_fn = vms_fn_intern(VMS_KIND_SCRIPT, "outer", NULL, 0);
    inner_fn = vms_fn_intern(VMS_KIND_SCRIPT, "inner", NULL, 0);
    leaf_fn = vms_fn_intern(VMS_KIND_SCRIPT, "leaf", NULL, 0);
    thread = vms_thread_begin(recording, "main", 0, NULL);
    return recording;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: traced_calls CALLS [PROFILE]\n", stderr);
        return 2;
    }
    uint64_t rounds = strtoull(argv[1], NULL, 10) / CALLS_IN_A_ROUND;
    vms_recording *recording = argc > 2 ? start_tracing(argv[2]) : NULL;
    uint64_t start_ns = vms_now_ns();
    while (rounds--)
        outer();
    vms_thread_end(thread);
    vms_stop(recording);
    printf("%" PRIu64 "\n", vms_now_ns() - start_ns);
    vms_release(recording);
    return 0;
}
