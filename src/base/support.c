#include "base/support.h"

#include <stdlib.h>
#include <string.h>

#include "os/errno_guard.h"

bool vms__reserve(void *array, size_t *capacity, size_t needed, size_t item_size) {
    VMS__KEEP_ERRNO;
    size_t larger = vms__max(needed, *capacity + *capacity / 2 + 4);
    char *items;
    memcpy(&items, array, sizeof items);
    items = realloc(items, larger * item_size);
    if (!items)
        return false;
    memset(items + *capacity * item_size, 0, (larger - *capacity) * item_size);
    memcpy(array, &items, sizeof items);
    *capacity = larger;
    return true;
}

void vms__copy_sized(void *to, size_t to_size, const void *from) {
    memset(to, 0, to_size);
    memcpy(to, from, vms__min(*(const size_t *)from, to_size));
}

uint64_t vms__random_below(uint64_t *state, uint64_t bound) {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state % bound;
}
