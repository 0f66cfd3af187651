#include "cache.h"

#include <pthread.h>
#include <vmscope/blocks.h>

/* Saves reading an object's flags again at every minor collection. */
#define KNOWN_OLD (UINT64_C(1) << 63)

vms_map cache_entries;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_young;

/* Ruby's marking allocates under this lock, and placing such a block would take it again. */
void cache_lock(void) {
    vms_blocks_mute();
    pthread_mutex_lock(&lock);
}

void cache_unlock(void) {
    pthread_mutex_unlock(&lock);
    vms_blocks_unmute();
}

void cache_reset_lock(void) { lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER; }

uint64_t cache_get_word(VALUE object, uintptr_t subkey) {
    return vms_map_get(&cache_entries, object, subkey) & ~KNOWN_OLD;
}

void cache_put(VALUE object, uintptr_t subkey, uint64_t value) {
    cache_lock();
    vms_map_put(&cache_entries, object, subkey, value);
    has_young = true;
    cache_unlock();
}

static bool is_old(void *unused, vms_map_entry *entry) {
    (void)unused;
    if (!(entry->value & KNOWN_OLD) && vm_is_old(entry->key))
        entry->value |= KNOWN_OLD;
    return entry->value & KNOWN_OLD;
}

/* Only a full collection frees old objects, or moves any. */
void cache_forget_mortal_objects(bool full_collection) {
    cache_lock();
    if (full_collection)
        vms_map_clear(&cache_entries);
    else if (has_young)
        vms_map_visit(&cache_entries, is_old, NULL);
    has_young = false;
    cache_unlock();
}
