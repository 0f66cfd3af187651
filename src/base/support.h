/* The little that the recorder needs and libc lacks. */
#ifndef VMSCOPE_BASE_SUPPORT_H
#define VMSCOPE_BASE_SUPPORT_H

#include <vmscope/base.h>

/* Makes room for `needed` items in the malloc'd array whose pointer is at `array`. New items are
 * zero. False without memory, and the array is then unchanged. */
bool vms__reserve(void *array, size_t *capacity, size_t needed, size_t item_size);

#define VMS__RESERVE(array, capacity, needed)                                                      \
    ((needed) <= (capacity) || vms__reserve(&(array), &(capacity), needed, sizeof *(array)))

/* Copies a struct that starts with its size, from a caller who may know fewer fields or more. */
void vms__copy_sized(void *to, size_t to_size, const void *from);

/* A number below `bound`. `*state` starts as anything but 0. */
uint64_t vms__random_below(uint64_t *state, uint64_t bound);

static inline uint64_t vms__min(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t vms__max(uint64_t a, uint64_t b) { return a > b ? a : b; }

/* Spreads a word, such as an address, over the upper bits of the result. */
static inline uint64_t vms__scatter(uint64_t word) { return word * UINT64_C(0x9e3779b97f4a7c15); }

static inline size_t vms__hash_bits(uint64_t word, unsigned bits) {
    return (size_t)(vms__scatter(word) >> (64 - bits));
}

/* 0 if `then` is later, as when two threads read a clock at about the same moment. */
static inline uint64_t vms__since(uint64_t then, uint64_t now) {
    return now > then ? now - then : 0;
}

#endif
