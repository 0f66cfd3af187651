#include "record/feedback/observations.h"

#include <stdlib.h>
#include <string.h>
#include <vmscope/map.h>
#include <vmscope/types.h>

#include "os/errno_guard.h"
#include "record/names/registry.h"

enum { OBSERVATIONS_MAX = 1 << 20 };

typedef struct observation_entry {
    vms_type type;
    /* Such an entry is left out of the index, so that it is not found for a type that never had a
     * class. */
    bool class_died;
} observation_entry;

/* Under the registry lock. The id n is entries[n - 1], and `index` is a hash table of ids with
 * twice `capacity` slots. */
static struct {
    observation_entry *entries;
    vms_observation *index;
    uint32_t count;
    uint32_t capacity;
    uint32_t written;
    uint64_t refused;
} observation_table;

static vms_observation *observation_slot(const vms_type *type) {
    size_t rest = vms__map_hash(type->name, (uintptr_t)type->shape * 32 + type->flags);
    for (size_t at = vms__map_hash(type->class_pointer, rest);; at++) {
        vms_observation *slot = &observation_table.index[at & (observation_table.capacity * 2 - 1)];
        if (!*slot)
            return slot;
        const vms_type *held = &observation_table.entries[*slot - 1].type;
        if (held->class_pointer == type->class_pointer && held->name == type->name &&
            held->shape == type->shape && held->flags == type->flags)
            return slot;
    }
}

static void observations_reindex(void) {
    memset(observation_table.index, 0, sizeof(vms_observation) * observation_table.capacity * 2);
    for (uint32_t i = 0; i < observation_table.count; i++)
        if (!observation_table.entries[i].class_died)
            *observation_slot(&observation_table.entries[i].type) = i + 1;
}

static bool observations_grow(void) {
    uint32_t capacity = observation_table.capacity ? observation_table.capacity * 2 : 64;
    if (capacity > OBSERVATIONS_MAX)
        return false;
    observation_entry *entries = realloc(observation_table.entries, capacity * sizeof *entries);
    if (!entries)
        return false;
    observation_table.entries = entries;
    vms_observation *index = realloc(observation_table.index, sizeof *index * capacity * 2);
    if (!index)
        return false;
    observation_table.index = index;
    observation_table.capacity = capacity;
    observations_reindex();
    return true;
}

vms_observation vms_observation_intern(const vms_type *type, bool *needs_barrier) {
    VMS__KEEP_ERRNO;
    vms__registry_lock();
    vms_observation id = observation_table.capacity ? *observation_slot(type) : 0;
    bool stored =
        !id && (observation_table.count < observation_table.capacity || observations_grow());
    if (stored) {
        observation_table.entries[observation_table.count] = (observation_entry){*type, false};
        id = *observation_slot(type) = ++observation_table.count;
    }
    observation_table.refused += !id;
    vms__registry_unlock();
    if (needs_barrier)
        *needs_barrier = stored && type->class_pointer;
    return id;
}

bool vms_observation_get(vms_observation observation, vms_type *type) {
    vms__registry_lock();
    bool known = observation && observation <= observation_table.count;
    if (known)
        *type = observation_table.entries[observation - 1].type;
    vms__registry_unlock();
    return known;
}

void vms__observations_visit(uintptr_t (*visit)(void *context, uintptr_t pointer,
                                                vms_pointer_role role),
                             void *context) {
    bool changed = false;
    vms__registry_lock();
    for (uint32_t i = 0; i < observation_table.count; i++) {
        observation_entry *entry = &observation_table.entries[i];
        if (!entry->type.class_pointer)
            continue;
        uintptr_t now = visit(context, entry->type.class_pointer, VMS_POINTER_CLASS);
        changed |= now != entry->type.class_pointer;
        entry->type.class_pointer = now;
        entry->class_died = !now;
    }
    if (changed)
        observations_reindex();
    vms__registry_unlock();
}

void vms__observations_begin(void) {
    vms__registry_lock();
    observation_table.written = 0;
    observation_table.refused = 0;
    vms__registry_unlock();
}

void vms__observations_repeat(void) {
    vms__registry_lock();
    observation_table.written = 0;
    vms__registry_unlock();
}

void vms__observations_write(vms__encoder *encoder) {
    vms__registry_lock();
    uint32_t first = observation_table.written, dropped_chunks = encoder->dropped_chunks;
    vms__chunk_begin(encoder, VMS__CHUNK_OBSERVATIONS);
    while (observation_table.written < observation_table.count) {
        const vms_type *type = &observation_table.entries[observation_table.written++].type;
        VMS__ROW(encoder, observation_table.written, type->name, type->shape, type->flags);
        vms__chunk_split_if_large(encoder);
    }
    vms__chunk_end(encoder, false);
    if (encoder->dropped_chunks != dropped_chunks)
        observation_table.written = first;
    vms__encode_loss(encoder, observation_table.refused, "types with no room for an id");
    observation_table.refused = 0;
    vms__registry_unlock();
}
