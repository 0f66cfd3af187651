#include "record/feedback/counters.h"

#include <stdlib.h>
#include <string.h>
#include <vmscope/counters.h>
#include <vmscope/jit.h>

#include "os/errno_guard.h"
#include "record/names/registry.h"

/* Counters and groups are never freed. All but `counter` is under the registry lock. */
typedef struct counter_entry {
    vms_counter counter;
    struct counter_entry *next;
    uint64_t written;
    bool announced; /* The stream has a row for it, so that it shows even while it is 0. */
    const char *description;
    const char *unit;
    char name[];
} counter_entry;

typedef struct counter_group {
    struct counter_group *next;
    counter_entry *entries;
    bool enabled;
    char name[];
} counter_group;

static counter_group *counter_groups;

static counter_group *counter_group_intern(const char *name) {
    counter_group **link = &counter_groups;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    size_t size = strlen(name) + 1;
    if (!*link && (*link = calloc(1, sizeof(counter_group) + size))) {
        (*link)->enabled = true;
        memcpy((*link)->name, name, size);
    }
    return *link;
}

static counter_entry *counter_entry_new(const char *name, const char *description, const char *unit,
                                        bool enabled) {
    size_t text_size = strlen(name) + strlen(description) + strlen(unit) + 3;
    counter_entry *entry = calloc(1, sizeof *entry + text_size);
    if (!entry)
        return NULL;
    char *description_copy = stpcpy(entry->name, name) + 1;
    char *unit_copy = stpcpy(description_copy, description) + 1;
    stpcpy(unit_copy, unit);
    entry->description = description_copy;
    entry->unit = unit_copy;
    entry->counter.enabled = enabled;
    return entry;
}

vms_counter *vms_counter_intern(const char *group, const char *name, const char *description,
                                const char *unit) {
    VMS__KEEP_ERRNO;
    if (!group || !name)
        return NULL;
    counter_entry *entry = NULL;
    vms__registry_lock();
    counter_group *owner = counter_group_intern(group);
    if (owner) {
        counter_entry **link = &owner->entries;
        while (*link && strcmp((*link)->name, name) != 0)
            link = &(*link)->next;
        if (!*link)
            *link = counter_entry_new(name, description ? description : "", unit ? unit : "count",
                                      owner->enabled);
        entry = *link;
    }
    vms__registry_unlock();
    return entry ? &entry->counter : NULL;
}

void vms_counter_group_enable(const char *group, bool enabled) {
    VMS__KEEP_ERRNO;
    vms__registry_lock();
    counter_group *found = group ? counter_group_intern(group) : NULL;
    if (found) {
        found->enabled = enabled;
        for (counter_entry *entry = found->entries; entry; entry = entry->next)
            __atomic_store_n(&entry->counter.enabled, enabled, __ATOMIC_RELAXED);
    }
    vms__registry_unlock();
}

void vms_deopt_add(vms_deopt_counter counter, uint64_t amount) {
    static struct {
        const char *name, *description, *unit;
        vms_counter *made;
    } group[] = {
        [VMS_DEOPT_COUNT] = {"deoptimisations", "Times that optimised code was left", "count", 0},
        [VMS_DEOPT_FRAMES] = {"frames", "Virtual frames rebuilt", "count", 0},
        [VMS_DEOPT_VALUES] = {"values", "Stack values restored", "count", 0},
        [VMS_DEOPT_CONSTANTS] = {"constants", "Constants restored", "count", 0},
        [VMS_DEOPT_OBJECTS] = {"objects", "Virtual objects reallocated", "count", 0},
        [VMS_DEOPT_TIME_NS] = {"time", "Time spent deoptimising", "ns", 0},
    };
    if ((size_t)counter >= sizeof group / sizeof *group)
        return;
    vms_counter *made = __atomic_load_n(&group[counter].made, __ATOMIC_ACQUIRE);
    if (!made) {
        made = vms_counter_intern("deopt", group[counter].name, group[counter].description,
                                  group[counter].unit);
        __atomic_store_n(&group[counter].made, made, __ATOMIC_RELEASE);
    }
    vms_count(made, amount);
}

void vms__counters_begin(void) {
    vms__registry_lock();
    for (counter_group *group = counter_groups; group; group = group->next) {
        for (counter_entry *entry = group->entries; entry; entry = entry->next) {
            entry->written = vms_counter_value(&entry->counter);
            entry->announced = false;
        }
    }
    vms__registry_unlock();
}

void vms__counters_repeat(void) {
    vms__registry_lock();
    for (counter_group *group = counter_groups; group; group = group->next)
        for (counter_entry *entry = group->entries; entry; entry = entry->next)
            entry->announced = false;
    vms__registry_unlock();
}

void vms__counter_row(vms__encoder *encoder, uint64_t amount, const char *group, const char *name,
                      const char *description, const char *unit) {
    vms__row_begin(encoder);
    VMS__NUMBERS(encoder, amount);
    vms__row_text(encoder, group);
    vms__row_text(encoder, name);
    vms__row_text(encoder, description);
    vms__row_text(encoder, unit);
    vms__row_end(encoder);
    vms__chunk_split_if_large(encoder);
}

void vms__counters_write(vms__encoder *encoder) {
    vms__chunk_begin(encoder, VMS__CHUNK_COUNTERS);
    vms__registry_lock();
    for (counter_group *group = counter_groups; group; group = group->next) {
        for (counter_entry *entry = group->entries; entry; entry = entry->next) {
            uint64_t value = vms_counter_value(&entry->counter);
            /* A group that is switched off measures nothing, so its counters get no row and do not
             * show as 0. */
            if (value == entry->written && (entry->announced || !group->enabled))
                continue;
            vms__counter_row(encoder, value - entry->written, group->name, entry->name,
                             entry->description, entry->unit);
            entry->written = value;
            entry->announced = true;
        }
    }
    vms__registry_unlock();
    vms__chunk_end(encoder, false);
}
