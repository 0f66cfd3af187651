/* torn_reads ADAPTERS PID ROUNDS: reads a process many times, with some of its words replaced as if
 * it had changed meanwhile. Prints how many stacks were read in all. */
#include <stdlib.h>
#include <string.h>

#include "cli/dump_print.h"
#include "inspect/readers.h"

static vmd_reader *real_reader;
static bool (*real_read)(vmd_host *, void *, uintptr_t, size_t);
static uint64_t round_number;

/* The same words are wrong all through a round, so that a loop stays a loop. */
static bool read_torn(vmd_host *host, void *into, uintptr_t from, size_t size) {
    bool is_read = real_read(host, into, from, size);
    uint64_t one_in = 20u << round_number % 6;
    for (size_t at = 0; is_read && at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t hash = ((from + at) ^ round_number << 48) * UINT64_C(0x9e3779b97f4a7c15), word;
        if ((hash >> 20) % one_in)
            continue;
        memcpy(&word, (char *)into + at, sizeof word);
        const uint64_t wrong[] = {
            0, from, UINT64_MAX, INT32_MAX, hash, word + 8, word ^ hash >> 8 << 56, word - 16};
        memcpy((char *)into + at, &wrong[hash >> 61], sizeof word);
    }
    return is_read;
}

static const char *read_with_tears(vmd_host *host) {
    real_read = host->read;
    host->read = read_torn;
    return real_reader(host);
}

int main(int argc, char **argv) {
    g_autoptr(target) process =
        argc == 4 ? target_open((int)strtol(argv[2], NULL, 10), NULL) : NULL;
    if (!process)
        return EXIT_FAILURE;
    g_autoptr(GArray) runtimes = identify_runtimes(process);
    const found_runtime *runtime = &g_array_index(runtimes, found_runtime, 0);
    real_reader = reader_load(runtime, (const char *[]){argv[1], NULL});
    FILE *nowhere = fopen("/dev/null", "we");
    size_t stacks = 0;
    for (round_number = strtoull(argv[3], NULL, 10); round_number; round_number--) {
        g_autoptr(snapshot) taken = snapshot_new(process);
        reader_run(read_with_tears, runtime, taken);
        stacks += taken->stacks->len;
        snapshot_finish(taken);
        dump_print(nowhere, taken, runtime->title);
        json_decref(dump_json(taken, runtime->title));
    }
    fclose(nowhere);
    printf("%zu\n", stacks);
    return EXIT_SUCCESS;
}
