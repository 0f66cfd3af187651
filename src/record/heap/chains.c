/* A chain is the path of references from a root to an object. Describing a reference can be slow,
 * so only some of a site's objects get their chains. Each of them stands for the objects that the
 * search reached just before it, which mostly have the same holder. */
#include <stdlib.h>
#include <string.h>

#include "record/heap/search.h"

enum {
    CHAINS_PER_SITE = 64,
    PARTS_OF_THE_HEAP = 20000, /* A site with less than one such part of the heap gets no chain. */
    STEP_BYTES = 200,
    CHAIN_BYTES = (VMS__LONGEST_CHAIN + 1) * (STEP_BYTES + 8)
};

typedef struct site_progress {
    vms__weight waiting;
    uint64_t passed_bytes;
    /* The gaps between chosen objects vary, so that they do not fall into step with alternating
     * keys and values. */
    uint64_t next_point;
} site_progress;

typedef struct chain_writer {
    vms_search *search;
    vms_map steps; /* By reached object: a text from malloc. */
    vms_map rows;  /* By site and the hash of a chain: its row's index plus one. */
    vms__holders found;
    char text[CHAIN_BYTES];
    site_progress sites[];
} chain_writer;

static const char *step_to(chain_writer *writer, uint32_t index) {
    char *step = (char *)(uintptr_t)vms_map_get(&writer->steps, index, 0);
    if (step)
        return step;
    vms_search *search = writer->search;
    const vms__reached *reached = &search->reached[index];
    vms_link reference = {search->reached[reached->parent].object, reached->object, reached->hint};
    char text[STEP_BYTES] = "";
    search->graph.describe(search->graph.context, &reference, text, sizeof text);
    if ((step = strdup(text)) && vms_map_put(&writer->steps, index, 0, (uintptr_t)step))
        return step;
    free(step);
    search->lacks_memory = true;
    return "";
}

/* A run of equal steps, as in a linked list, is written once, so that all its members share a
 * chain. */
static void spell_chain(chain_writer *writer, uint32_t index) {
    const vms__reached *reached = writer->search->reached;
    bool is_cut = reached[index].depth > VMS__LONGEST_CHAIN;
    uint32_t path[VMS__LONGEST_CHAIN];
    size_t depth = 0;
    for (index = is_cut ? reached[index].parent : index; index; index = reached[index].parent)
        path[depth++] = index;
    char *end = writer->text;
    *end = '\0';
    const char *last = "";
    bool repeats = false;
    while (depth--) {
        const char *step = step_to(writer, path[depth]);
        if (!*step)
            continue;
        bool is_same = strcmp(step, last) == 0;
        if (!is_same || !repeats)
            end = stpcpy(stpcpy(end, *last ? " -> " : ""), is_same ? "..." : step);
        repeats = is_same;
        last = step;
    }
    if (is_cut && !repeats)
        stpcpy(end, " -> ...");
}

static uint64_t hash_of_chain(const char *text) {
    uint64_t hash = 0;
    for (; *text; text++)
        hash = vms__scatter(hash ^ hash >> 32 ^ (uint8_t)*text);
    return hash;
}

static void add_chain(chain_writer *writer, const vms__owned *owned, vms__weight weight) {
    vms__holders *found = &writer->found;
    spell_chain(writer, owned->owner);
    uint64_t hash = hash_of_chain(writer->text);
    size_t number = vms_map_get(&writer->rows, owned->site + 1, hash);
    if (number) {
        found->rows[number - 1].held.weight.count += weight.count;
        found->rows[number - 1].held.weight.bytes += weight.bytes;
        return;
    }
    struct vms__holder row = {writer->search->sites[owned->site], strdup(writer->text)};
    row.held.weight = weight;
    if (row.chain && VMS__RESERVE(found->rows, found->capacity, found->count + 1) &&
        vms_map_put(&writer->rows, owned->site + 1, hash, found->count + 1)) {
        found->rows[found->count++] = row;
    } else {
        free(row.chain);
        writer->search->lacks_memory = true;
    }
}

static bool free_step(void *unused, vms_map_entry *entry) {
    (void)unused;
    free((char *)(uintptr_t)entry->value);
    return true;
}

vms__holders vms__chains_of(vms_search *search) {
    chain_writer *writer = calloc(1, sizeof *writer + search->site_count * sizeof *writer->sites);
    if (!writer) {
        search->lacks_memory = true;
        return (vms__holders){0};
    }
    writer->search = search;
    uint64_t total = 0, random = vms__scatter(1);
    for (size_t i = 0; i < search->site_count; i++)
        total += search->sites[i].weight.bytes;
    for (size_t i = 0; i < search->owned_count; i++) {
        const vms__owned *owned = &search->owned[i];
        uint64_t whole = search->sites[owned->site].weight.bytes;
        if (whole < total / PARTS_OF_THE_HEAP)
            continue;
        site_progress *site = &writer->sites[owned->site];
        site->waiting.count += owned->weight.count;
        site->waiting.bytes += owned->weight.bytes;
        site->passed_bytes += owned->weight.bytes;
        uint64_t gap = vms__max(whole / CHAINS_PER_SITE, total / PARTS_OF_THE_HEAP) + 1;
        if (site->passed_bytes < vms__min(site->next_point, whole))
            continue;
        site->next_point = site->passed_bytes + gap / 2 + vms__random_below(&random, gap);
        add_chain(writer, owned, site->waiting);
        site->waiting = (vms__weight){0, 0};
    }
    vms__holders found = writer->found;
    vms_map_visit(&writer->steps, free_step, NULL);
    vms_map_clear(&writer->steps);
    vms_map_clear(&writer->rows);
    free(writer);
    return found;
}
