/* Under rotation, a thread's owner replaces its tree with one that has only the paths in use.
 *
 * The old tree is freed at once, so nobody may be left with a pointer into it:
 *
 *   the owner       is at the start of a probe, and has none in hand
 *   the writer      reads trees only under its lock
 *   the sampler     names and weighs only under the roster, which a fork takes too
 *   a handler       reads `sample_base` only while it has the thread's batch
 *   malloc          finds only the threads that are bound to its caller, from inside the gate
 *
 * The owner only tries to get each of those, and otherwise leaves the work to a later probe. So it
 * never waits for the disk, or for a thread that is waiting for the VM.
 *
 * The new tree's ids in the file go on from the old one's. So the change may come at any moment of
 * a stream, and an id that was missed can never stand for another path. */
#include <stdlib.h>

#include "os/errno_guard.h"
#include "record/blocks/gate.h"
#include "record/heap/live_accounts.h"
#include "record/sampling/naming.h"
#include "record/tasks/task.h"
#include "record/tree/frames.h"

/* The old tree and places of `thread`, and what has become of each so far. */
typedef struct tree_move {
    vms_thread *thread;
    vms__tree tree;
    vms__places places;
    uint32_t id_base;
    struct moved_node {
        const vms__node *old;
        vms__node *new;
        uint32_t next; /* The child that is waiting for it. */
    } * nodes;
    struct moved_place {
        uint32_t new;
        uint32_t next;
        bool is_moved;
    } * moved_places;
} tree_move;

static vms__node *node_numbered(tree_move *move, uint32_t id) {
    struct moved_node *nodes = move->nodes;
    uint32_t at = id;
    while (!nodes[at].new) {
        uint32_t parent = vms__node_id(vms__figures_of(nodes[at].old)->parent);
        nodes[parent].next = at;
        at = parent;
    }
    for (; at != id; at = nodes[at].next) {
        struct moved_node *child = &nodes[nodes[at].next];
        child->new = vms__node_under(move->thread, nodes[at].new, child->old->key,
                                     VMS__ENTRY_RESTORE, false);
        vms__figures_of(child->new)->first_ns = vms__figures_of(child->old)->first_ns;
    }
    return nodes[id].new;
}

static vms__node *moved_node(tree_move *move, const vms__node *old) {
    return old ? node_numbered(move, vms__node_id(old)) : NULL;
}

static uint32_t moved_place(tree_move *move, uint32_t id) {
    struct moved_place *places = move->moved_places;
    uint32_t at = id;
    while (at && !places[at].is_moved) {
        uint32_t parent = move->places.all[at - 1].parent;
        places[parent].next = at;
        at = parent;
    }
    for (; at != id; at = places[at].next) {
        const vms__place *old = &move->places.all[places[at].next - 1];
        struct moved_place *child = &places[places[at].next];
        child->new = vms__place_under(move->thread, places[at].new, node_numbered(move, old->node),
                                      old->line);
        child->is_moved = true;
    }
    return places[id].new;
}

/* For ids in the file. It leaves alone those of other threads, and those that it has moved. */
static void move_ids(tree_move *move, uint32_t thread, uint32_t *node, uint32_t *place) {
    const vms_thread *own = move->thread;
    if (thread != own->id)
        return;
    if (*node > move->id_base && *node - move->id_base < move->tree.count)
        *node = vms__own_id(own, vms__node_id(node_numbered(move, *node - move->id_base)));
    if (place && *place > move->id_base && *place - move->id_base <= move->places.count)
        *place = vms__own_id(own, moved_place(move, *place - move->id_base));
}

static void move_stack(tree_move *move) {
    vms_thread *thread = move->thread;
    for (vms__frame *frame = thread->frames; frame <= thread->head.top; frame++)
        frame->node = moved_node(move, frame->node);
    VMS__PUBLISH(thread->head.current, thread->head.top->node);
    VMS__PUBLISH(thread->sample_base, moved_node(move, thread->sample_base));
    VMS__POKE(thread->timed_phase, moved_node(move, thread->timed_phase));
    thread->phase_place = moved_place(move, thread->phase_place);
    thread->located = moved_node(move, thread->located);
    thread->located_place = moved_place(move, thread->located_place);
    thread->located_path.depth = thread->sampled_path.depth = thread->await_path.depth = 0;
}

/* Spans are counted as calls, also when no other calls are. */
static void move_unwritten_calls(tree_move *move) {
    for (uint32_t id = 0; id < move->tree.count; id++) {
        const vms__node *old = move->nodes[id].old;
        uint64_t calls = old->calls - vms__figures_of(old)->written_calls;
        if (calls)
            node_numbered(move, id)->calls += calls;
    }
}

static void move_own_spot(tree_move *move, vms__spot *spot) {
    if (spot->is_in_annex)
        return;
    spot->node = moved_node(move, spot->node);
    spot->place = moved_place(move, spot->place);
}

static void move_samples(tree_move *move, vms__batch *batch) {
    vms_thread *thread = move->thread;
    for (size_t at = 0; batch && at < batch->used;) {
        vms__batched_walk *walk = vms__batch_at(batch, at);
        walk->node = moved_node(move, walk->node);
        at += vms__whole_walk_size(thread->recording, walk);
    }
    for (vms__unnamed_walk *kept = thread->sampler.unnamed; kept; kept = kept->next) {
        if (kept->walk)
            kept->walk->node = moved_node(move, kept->walk->node);
        else
            move_own_spot(move, &kept->spot);
    }
    for (size_t i = 0; i < thread->stretches.count; i++)
        move_own_spot(move, &thread->stretches.all[i].spot);
    move_own_spot(move, &thread->sampler.last_running);
    move_own_spot(move, &thread->sampler.last_deep);
    move_own_spot(move, &thread->sampler.last_wait);
}

static bool is_in_use(const vms_thread *thread, const vms__detail *detail) {
    bool is_allocation = VMS__KEY_TIER(detail->fn_and_kind) == VMS__DETAIL_ALLOC;
    uint64_t count = is_allocation ? vms__whole_objects(detail->count) : detail->count;
    return count != detail->written_count || detail->amount != detail->written_amount ||
           (thread->provisional.address && thread->provisional.detail == detail) ||
           (detail->origin && thread->live->origins[detail->origin].objects);
}

/* NULL without memory. Past a limit, several details may become one. */
static vms__detail *moved_detail(tree_move *move, vms__details *table, const vms__detail *old) {
    vms__detail key = *old;
    key.node = moved_node(move, old->node);
    if (vms__detail_has_place(VMS__KEY_TIER(old->fn_and_kind)))
        key.place = moved_place(move, old->place);
    key.origin = 0;
    key.count = key.amount = key.written_count = key.written_amount = 0;
    vms__detail *detail =
        vms__thread_add_detail(move->thread, table, &key, old->count, old->amount);
    if (detail) {
        detail->written_count += old->written_count;
        detail->written_amount += old->written_amount;
    }
    return detail;
}

/* Fills the empty `table` from `old`, and returns what has become of the provisional object's. */
static vms__detail *move_details(tree_move *move, vms__details *table, const vms__details *old) {
    vms_thread *thread = move->thread;
    vms__detail *provisional = NULL;
    vms__detail_walk walk = vms__details_walk(old);
    for (const vms__detail *each; (each = vms__details_next(&walk));) {
        vms__detail *moved = is_in_use(thread, each) ? moved_detail(move, table, each) : NULL;
        if (moved && !moved->origin)
            moved->origin = each->origin;
        else if (each->origin)
            vms__live_orphan_origin(thread->live, each->origin);
        if (each == thread->provisional.detail)
            provisional = moved;
    }
    return provisional;
}

static void move_live_objects(tree_move *move, vms__live *live) {
    for (size_t i = 1; i < live->origin_count; i++) {
        vms__origin *origin = &live->origins[i];
        bool is_in_peak = origin->peak_number == live->peak.number &&
                          (origin->at_peak.count || origin->at_peak.bytes);
        if (!origin->orphan || origin->objects || is_in_peak)
            move_ids(move, origin->thread, &origin->node, &origin->place);
    }
    for (vms__census *census = live->censuses; census; census = census->next)
        for (vms__census_row *row = census->rows; row < census->rows + census->row_count; row++)
            move_ids(move, row->thread, &row->node, &row->place);
    for (size_t i = 0; i < live->holders.count; i++) {
        vms__census_row *row = &live->holders.rows[i].held;
        move_ids(move, row->thread, &row->node, &row->place);
    }
}

static void move_waits(tree_move *move, vms__await_sum *waits, size_t count) {
    for (size_t i = 0; i < count; i++)
        move_ids(move, waits[i].thread, &waits[i].node, &waits[i].place);
}

static void move_instances(tree_move *move, const vms__open_regions *regions) {
    for (size_t i = 0; i < regions->count; i++) {
        vms__instance *instance = regions->all[i].instance;
        if (instance)
            move_waits(move, instance->waits, instance->wait_count);
    }
}

static bool move_slowest(void *context, vms_map_entry *entry) {
    vms__slowest *slowest = (vms__slowest *)(uintptr_t)entry->value;
    for (size_t i = 0; i < VMS__SLOWEST_INSTANCES; i++) {
        vms__slow_instance *slow = &slowest->instances[i];
        if (slow->is_written)
            continue;
        move_ids(context, slow->thread, &slow->node, NULL);
        move_waits(context, slow->instance.waits, slow->instance.wait_count);
    }
    return true;
}

static void move_tasks(tree_move *move, vms__tasks *tasks) {
    vms_thread *thread = move->thread;
    for (vms_task *task = tasks->awaiting; task; task = task->next) {
        move_instances(move, &task->stack.regions);
        if (task->wait.thread != thread->id)
            continue;
        move_waits(move, &task->wait, 1);
        task->position = (vms__position){moved_node(move, task->position.node),
                                         moved_place(move, task->position.place)};
    }
    move_instances(move, &thread->tasks.regions);
    for (const vms_task *task = thread->tasks.running; task; task = task->resumer)
        move_instances(move, &task->set_aside.regions);
    move_waits(move, tasks->news.waits, tasks->news.wait_count);
    vms_map_clear(&tasks->wait_indices);
    vms_map_visit(&tasks->slowest, move_slowest, move);
}

static void move_figures(tree_move *move) {
    vms_thread *thread = move->thread;
    vms__details events = thread->events, samples = thread->samples;
    thread->events = thread->samples = (vms__details){0};
    vms_map_clear(&thread->stamps);
    thread->recent_stamp.stamp = 0;
    vms__tasks *tasks = &thread->recording->tasks;
    pthread_mutex_lock(&tasks->lock);
    move_tasks(move, tasks);
    pthread_mutex_unlock(&tasks->lock);
    if (thread->live) {
        vms__spin_lock(&thread->live->lock);
        vms__live_drain(thread->live);
    }
    move_details(move, &thread->samples, &samples);
    thread->provisional.detail = move_details(move, &thread->events, &events);
    if (!thread->provisional.detail)
        thread->provisional.address = 0;
    if (thread->live) {
        move_live_objects(move, thread->live);
        vms__spin_unlock(&thread->live->lock);
    }
    vms__details_free(&events);
    vms__details_free(&samples);
}

/* False without memory, and the thread is then as it was. */
static bool begin_move(tree_move *move, vms_thread *thread) {
    *move = (tree_move){thread,
                        thread->tree,
                        thread->places,
                        thread->id_base,
                        calloc(thread->tree.count, sizeof *move->nodes),
                        calloc(thread->places.count + 1, sizeof *move->moved_places)};
    vms__tree fresh = {0};
    if (!move->nodes || !move->moved_places || !vms__tree_init(&fresh, thread->start_ns)) {
        vms__tree_free(&fresh);
        return false;
    }
    const vms__block *block = move->tree.first_block;
    for (uint32_t id = 0; id < move->tree.count; id++) {
        if (id - block->first_id == VMS__BLOCK_NODES)
            block = block->next;
        move->nodes[id].old = &block->nodes[id - block->first_id];
    }
    move->nodes[0].new = fresh.root;
    VMS__ADD(thread->recording->node_count, VMS__BUILTIN_NODES - (uint64_t)move->tree.count);
    VMS__ADD(thread->recording->place_count, -(uint64_t)move->places.count);
    thread->tree = fresh;
    thread->places = (vms__places){0};
    thread->written_nodes = 1;
    thread->written_places = 0;
    return true;
}

static size_t size_of_paths(const vms_thread *thread) {
    return (size_t)VMS__ACQUIRE(thread->tree.count) + thread->places.count +
           VMS__ACQUIRE(thread->events.count) + VMS__ACQUIRE(thread->samples.count);
}

/* Ids have 32 bits. They start again from 0 only where the stream has none of the thread's yet, and
 * the old ones are far from 0. False if that has to wait. */
static bool find_next_id_base(const vms_thread *thread, uint32_t *base) {
    uint64_t next = (uint64_t)thread->id_base + vms__max(thread->tree.count, thread->places.count);
    bool wraps = next > INT32_MAX;
    *base = wraps ? 0 : (uint32_t)next;
    return !wraps || (thread->drops_made_good != thread->recording->writer.sink.drops &&
                      thread->id_base > thread->recording->options->max_nodes);
}

/* Needs the writer's lock, the roster and the thread's lock. */
static void replant_unless_interrupted(vms_thread *thread) {
    vms__batch *batch;
    if (!vms__batch_borrow(thread, &batch))
        return;
    VMS__POKE(thread->is_overgrown, false);
    tree_move move = {0};
    uint32_t id_base;
    if (find_next_id_base(thread, &id_base) && begin_move(&move, thread)) {
        thread->id_base = id_base;
        move_stack(&move);
        move_unwritten_calls(&move);
        move_samples(&move, batch);
        move_figures(&move);
        thread->planted_size = size_of_paths(thread);
        vms__tree_free(&move.tree);
        vms__places_free(&move.places);
    }
    vms__batch_return(thread, batch);
    free(move.nodes);
    free(move.moved_places);
}

/* Needs the thread's lock. A call of malloc on an OS thread that the thread has left may still be
 * inside the gate, but no later one finds the thread. */
static bool is_out_of_mallocs_reach(const vms_thread *thread) {
    return !(thread->recording->features & VMS_RECORD_ALLOC) ||
           ((thread->os_thread <= 0 || thread->os_thread == vms__os_thread()) &&
            vms__gate_is_empty());
}

void vms__thread_replant(vms_thread *thread) {
    VMS__KEEP_ERRNO;
    /* A try takes system calls, and the writer may be held up for long. */
    enum { PROBES_PER_TRY = 64 };
    if (thread->probes_until_replanting) {
        thread->probes_until_replanting--;
        return;
    }
    vms_recording *recording = thread->recording;
    if (vms__masking_try_lock(&recording->writer.lock)) {
        if (pthread_mutex_trylock(&recording->roster) == 0) {
            pthread_mutex_lock(&thread->lock);
            bool is_halted =
                VMS__PEEK(thread->head.detour) & (VMS__MODE_STOPPED | VMS__MODE_FORKED);
            if (!is_halted && is_out_of_mallocs_reach(thread))
                replant_unless_interrupted(thread);
            pthread_mutex_unlock(&thread->lock);
            pthread_mutex_unlock(&recording->roster);
        }
        vms__masking_unlock(&recording->writer.lock);
    }
    if (VMS__PEEK(thread->is_overgrown))
        thread->probes_until_replanting = PROBES_PER_TRY;
}

/* Waiting until the paths have doubled keeps the cost of moving them in proportion to the cost of
 * making them. */
void vms__thread_mark_if_overgrown(vms_thread *thread) {
    enum { LEAST_GROWTH = 256 };
    pthread_mutex_lock(&thread->lock);
    if (size_of_paths(thread) >= 2 * thread->planted_size + LEAST_GROWTH)
        VMS__POKE(thread->is_overgrown, true);
    pthread_mutex_unlock(&thread->lock);
}
