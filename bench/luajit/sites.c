/* Prints the nanoseconds that one probe takes:  bench_sites pair|TYPES
 * `pair` is an enter and an exit. A number is an observation at a site that sees so many types. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vmscope/vmscope.h>

enum { ROUNDS = 1 << 18, PLACES = 64 };

/* A VM runs other code between probes, so the compiler must not merge them. */
#define OTHER_CODE() __asm__ volatile("" ::: "memory")

static void enter_and_exit(vms_thread *thread, vms_fn first) {
    for (int round = 0; round < ROUNDS; round++) {
        for (vms_fn fn = first; fn < first + PLACES; fn++) {
            vms_enter(thread, fn, VMS_TIER_INTERP, 0);
            OTHER_CODE();
            vms_exit(thread, 0);
            OTHER_CODE();
        }
    }
}

static void observe(vms_site *const *sites, uint32_t types) {
    for (uint32_t round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < PLACES; i++) {
            vms_observe(sites[i], round % types + 1);
            OTHER_CODE();
        }
    }
}

int main(int argc, char **argv) {
    bool pair = argc == 2 && strcmp(argv[1], "pair") == 0;
    uint32_t types = argc == 2 ? (uint32_t)strtoul(argv[1], NULL, 10) : 0;
    vms_host host = {.size = sizeof host, .runtime = "benchmark", .supported = VMS_RECORD_CALLS};
    vms_recording *recording;
    if ((!pair && !types) || vms_start(&host, vms_options_new(), &recording) != VMS_OK)
        return 2;
    vms_thread *thread = vms_thread_begin(recording, "main", 0, NULL);
    vms_site *sites[PLACES];
    vms_fn first = vms_fn_reserve(VMS_KIND_SCRIPT);
    for (int i = 0; i < PLACES; i++)
        sites[i] = vms_site_new(vms_fn_reserve(VMS_KIND_SCRIPT), 1, 0, UINT32_MAX);

    uint64_t start = vms_now_ns();
    if (pair)
        enter_and_exit(thread, first);
    else
        observe(sites, types);
    printf("%f\n", (double)(vms_now_ns() - start) / ROUNDS / PLACES);
    return 0;
}
