#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vm.h"

vms_recording *recording;

void fail(const char *what, const char *detail) {
    fprintf(stderr, "tiny_vm: %s %s\n", what, detail);
    exit(EXIT_FAILURE);
}

static void start_profiler(bool samples_by_itself) {
    vms_host host = {
        .size = sizeof host,
        .runtime = "Tiny 1.0",
        .supported = VMS_RECORD_CALLS | VMS_RECORD_ALLOC | VMS_RECORD_LIVE | VMS_RECORD_GC |
                     VMS_RECORD_SAMPLES | VMS_RECORD_JIT | VMS_RECORD_TYPES | VMS_RECORD_LOCKS |
                     VMS_RECORD_TRACE,
        .defaults = VMS_RECORD_SAMPLES | VMS_RECORD_JIT,
        .flags = VMS_HOST_TIERS,
    };
    if (samples_by_itself)
        host.on_tick = ask_for_sample;
    else
        host.walk_stack = walk_stack;
    vms_start(&host, NULL, &recording);
}

int main(int argc, char **argv) {
    bool samples_by_itself = argc > 1 && strcmp(argv[1], "--own-sampler") == 0;
    if (argc != 2 + samples_by_itself)
        fail("usage:", "tiny_vm [--own-sampler] FILE");
    machine *vm = load(argv[argc - 1]);
    vm->first_word = find_word(vm, "main");
    start_profiler(samples_by_itself);
    optimiser_start();
    run_machine(vm);
    vms_release(recording);
    return EXIT_SUCCESS;
}
