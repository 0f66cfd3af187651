/* Writes a profile of known contents to standard output, for the end-to-end tests. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "profile_builder.h"

static void build_named(profile_builder *file, const char *name) {
    PROCESS(file, .features = VMS_RECORD_CALLS);
    TREE(file, 1, {0, FN_A, 1, MS});
    begin_chunk(file, VMS__CHUNK_FUNCTIONS);
    ROW_WITH(file, TEXTS(name, name), FN_A, VMS_KIND_SCRIPT, 1);
    end_process(file);
}

/* A tree in which each node has four children, over a thousand functions, all of them costly. */
static void build_large(profile_builder *file, uint64_t count) {
    enum { FUNCTIONS = 1000, FIRST_FN = 100, BATCH = 50000 };
    PROCESS(file, .features = VMS_RECORD_CALLS, .flags = VMS_HOST_TIERS);
    begin_chunk(file, VMS__CHUNK_FUNCTIONS);
    for (uint64_t i = 0; i < FUNCTIONS; i++)
        VMS__ROW(file, FIRST_FN + i);
    add_interval(file, 0, 100, 0, 0);
    for (uint64_t first = 1; first <= count; first += BATCH) {
        uint64_t end = MIN(first + BATCH, count + 1);
        HEADED(file, VMS__CHUNK_NODES, 1, first);
        for (uint64_t id = first; id < end; id++)
            VMS__ROW(file, id - (id - 1) / 4, FIRST_FN + id % FUNCTIONS, 0, vms__zigzag(1000));
        HEADED(file, VMS__CHUNK_METRICS, 1);
        for (uint64_t id = first; id < end; id++)
            VMS__ROW(file, id == first ? first : 1, 3, MS, MS);
    }
    end_process(file);
}

/* An empty row takes one byte, so a small file can claim a great many nodes. */
static void build_claim(profile_builder *file, uint64_t millions) {
    static const uint8_t empty_rows[1000000];
    PROCESS(file, .features = VMS_RECORD_CALLS);
    for (uint64_t i = 0; i < millions; i++) {
        HEADED(file, VMS__CHUNK_NODES, 1, 1 + i * sizeof empty_rows);
        vms__chunk_raw(file, empty_rows, sizeof empty_rows);
    }
    end_process(file);
}

/* By time a comes first, and by calls b. */
static void build_hooked(profile_builder *file, uint32_t flags) {
    PROCESS(file, .features = VMS_RECORD_CALLS, .flags = flags);
    add_interval(file, 0, 0, 0, 0);
    TREE(file, 1, {0, FN_A, 1}, {0, FN_B, 50});
    SAMPLES(file, 1, {800, 1, 0, 800}, {900, 2, 0, 100});
    end_process(file);
}

int main(int count, char **arguments) {
    g_auto(profile_builder) file = {0};
    if (count == 2 && strcmp(arguments[1], "full") == 0) {
        build_full_profile(&file);
    } else if (count == 2 && strcmp(arguments[1], "sampled") == 0) {
        build_sampled_profile(&file);
    } else if (count == 2 && strcmp(arguments[1], "hooked") == 0) {
        build_hooked(&file, 0);
    } else if (count == 2 && strcmp(arguments[1], "distorted") == 0) {
        build_hooked(&file, VMS_HOST_CALLS_DISTORT);
    } else if (count == 3 && strcmp(arguments[1], "named") == 0) {
        build_named(&file, arguments[2]);
    } else if (count == 3 && strcmp(arguments[1], "nodes") == 0) {
        build_large(&file, strtoull(arguments[2], NULL, 10));
    } else if (count == 3 && strcmp(arguments[1], "claim") == 0) {
        build_claim(&file, strtoull(arguments[2], NULL, 10));
    } else {
        fputs("usage: write_profile full | sampled | hooked | distorted | named NAME | nodes COUNT "
              "| claim MILLIONS\n",
              stderr);
        return 2;
    }
    return fwrite(file.bytes, file.size, 1, stdout) != 1;
}
