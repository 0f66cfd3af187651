/* Hashes for the caches that adapters keep. All are safe in signal handlers. */
#ifndef VMSCOPE_ADAPTERS_HASHES_H
#define VMSCOPE_ADAPTERS_HASHES_H

#include <stddef.h>
#include <stdint.h>

/* Multiplying by this, 2^64 over the golden ratio, carries every bit of a word to the high bits. */
#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

/* The index for `key` in a table of 2^`bits` entries. */
static inline size_t hash_index(uint64_t key, unsigned bits) {
    return key * HASH_MULTIPLIER >> (64 - bits);
}

/* Adds a word to the hash of a sequence. */
static inline uint64_t hash_add_word(uint64_t hash, uint64_t word) {
    hash ^= word;
    return (hash ^ hash >> 29) * HASH_MULTIPLIER;
}

/* Adds bytes to a hash, by FNV-1a. */
static inline uint64_t hash_add_bytes(uint64_t hash, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

#endif
