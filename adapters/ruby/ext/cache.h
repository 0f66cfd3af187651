/* Remembers what has been worked out about Ruby's objects, by address, and keeps none alive.
 * Each collection makes it forget the objects that the collection could free or move. */
#ifndef VMSCOPE_RUBY_CACHE_H
#define VMSCOPE_RUBY_CACHE_H

#include "vm.h"

#include <vmscope/map.h>

extern vms_map cache_entries;

/* The value for a live object and a further key, or 0. Needs the global lock or cache_lock. */
static inline uint32_t cache_get(VALUE object, uintptr_t subkey) {
    return (uint32_t)vms_map_get(&cache_entries, object, subkey);
}

/* As cache_get, for a value of up to 63 bits. */
uint64_t cache_get_word(VALUE object, uintptr_t subkey);

void cache_put(VALUE object, uintptr_t subkey, uint64_t value);

/* For the collector's marking, while the program stands still. */
void cache_forget_mortal_objects(bool full_collection);

/* For the recorder's threads. No collection finishes marking while this is held, so whatever is in
 * the cache meanwhile is not freed. Its holder must not call what waits for those threads. */
void cache_lock(void);
void cache_unlock(void);

/* For a forked child, whose parent's service thread may have held the lock. */
void cache_reset_lock(void);

#endif
