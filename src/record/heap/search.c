#include "record/heap/search.h"

#include <stdlib.h>

#include "os/errno_guard.h"
#include "os/own_memory.h"
#include "record/heap/census.h"
#include "record/heap/live_accounts.h"

static bool is_new_to_search(vms_search *search, uintptr_t key) {
    if (vms__object_table_is_full(&search->seen) &&
        !vms__object_table_rebuild(&search->seen, true, NULL, NULL)) {
        search->lacks_memory = true;
        return false;
    }
    vms__object *slot = vms__object_slot(&search->seen, key);
    if (slot->address)
        return false;
    *slot = (vms__object){.address = key, .origin = 1};
    search->seen.count++;
    return true;
}

bool vms_search_reach(vms_search *search, uintptr_t object, uintptr_t hint) {
    if (!object || search->lacks_memory || !is_new_to_search(search, object))
        return false;
    size_t count = search->reached_count;
    if (count == UINT32_MAX ||
        !VMS__RESERVE(search->reached, search->reached_capacity, count + 1)) {
        search->lacks_memory = true;
        return false;
    }
    const vms__reached *holder = &search->reached[search->visited];
    uint32_t parent = holder->depth > VMS__LONGEST_CHAIN ? holder->parent : search->visited;
    search->reached[search->reached_count++] =
        (vms__reached){object, hint, parent, holder->depth + 1};
    return true;
}

/* The index of a site plus one, or 0 without memory. A large object has an origin to itself, but
 * shares its site. */
static size_t number_of_site(vms_search *search, vms__census_row row) {
    uintptr_t key = ((uintptr_t)row.thread << 32 | row.node) + 1;
    uintptr_t subkey = vms__scatter((uint64_t)row.place << 32 | row.line) + row.type;
    size_t number = vms_map_get(&search->site_numbers, key, subkey);
    if (number)
        return number;
    number = search->site_count + 1;
    if (!VMS__RESERVE(search->sites, search->site_capacity, number) ||
        !vms_map_put(&search->site_numbers, key, subkey, number))
        return 0;
    row.weight = (vms__weight){0, 0};
    search->sites[search->site_count++] = row;
    return number;
}

bool vms_search_owns(vms_search *search, uintptr_t address, vms_label type) {
    vms__live *live = search->live;
    vms__census_row row = {0};
    vms__spin_lock(&live->lock);
    const vms__object *object = address && search->visited ? vms__live_find(live, address) : NULL;
    if (object)
        row = vms__row_of(&live->origins[object->origin], vms__weight_of_object(live, *object));
    vms__spin_unlock(&live->lock);
    /* Objects that are older than the recording are no part of any growth. */
    bool is_wanted =
        (row.thread || (row.flags & VMS__LIVE_INHERITED)) && (!type || type == row.type);
    if (!is_wanted || !is_new_to_search(search, ~address))
        return object;
    size_t number = number_of_site(search, row);
    if (!number || !VMS__RESERVE(search->owned, search->owned_capacity, search->owned_count + 1)) {
        search->lacks_memory = true;
        return true;
    }
    search->sites[number - 1].weight.bytes += row.weight.bytes;
    search->owned[search->owned_count++] =
        (vms__owned){search->visited, (uint32_t)number - 1, row.weight};
    return true;
}

static void walk_graph(vms_search *search) {
    const vms_heap_graph *graph = &search->graph;
    uint32_t next = 1;
    bool has_more = true;
    for (unsigned round = 0; has_more && !search->lacks_memory; round++) {
        search->visited = 0;
        has_more = graph->roots(graph->context, search, round);
        for (; next < search->reached_count && !search->lacks_memory; next++) {
            search->visited = next;
            graph->visit(graph->context, search, search->reached[next].object);
        }
    }
}

static vms__holders search_heap(vms_recording *recording, const vms_heap_graph *graph) {
    vms_search search = {.live = &recording->live, .reached_count = 1};
    vms__copy_sized(&search.graph, sizeof search.graph, graph);
    search.lacks_memory = !VMS__RESERVE(search.reached, search.reached_capacity, 1);
    walk_graph(&search);
    vms__object_table_free(&search.seen);
    vms__holders found = vms__chains_of(&search);
    if (search.lacks_memory)
        vms_loss(recording, "parts of searches for holders, for lack of memory", 1);
    vms_map_clear(&search.site_numbers);
    free(search.reached);
    free(search.owned);
    free(search.sites);
    return found;
}

void vms_holders_find(vms_thread *thread, const vms_heap_graph *graph) {
    VMS__KEEP_ERRNO;
    if (!thread || !thread->live || !thread->recording->options->holders || !graph ||
        graph->size < sizeof *graph || (vms__thread_mode(thread) & VMS__MODE_STOPPED))
        return;
    vms__live *live = thread->live;
    VMS__POKE(live->holders_are_due, false);
    vms__thread_head *head = &thread->head;
    uint64_t exact = head->alloc_exact;
    int64_t countdown = head->alloc_countdown;
    head->alloc_exact = UINT64_MAX;
    head->alloc_countdown = INT64_MAX;
    vms__muted++;
    vms_span_begin(thread, VMS_FN_PROFILER);
    vms__holders found = search_heap(thread->recording, graph);
    vms_span_end(thread, VMS_FN_PROFILER);
    vms__muted--;
    head->alloc_exact = exact;
    head->alloc_countdown = countdown;

    found.time_ns = vms_now_ns();
    vms__spin_lock(&live->lock);
    vms__holders unwritten = live->holders;
    live->holders = found;
    vms__spin_unlock(&live->lock);
    vms__holders_free(unwritten);
}

bool vms_holders_due(const vms_recording *recording) {
    return recording && VMS__PEEK(recording->live.holders_are_due);
}
