/* Arrays from malloc that grow. */
#ifndef VMSCOPE_ADAPTERS_ARRAYS_H
#define VMSCOPE_ADAPTERS_ARRAYS_H

#include <stdbool.h>
#include <stdlib.h>

/* Makes room for `needed` items. False, with the array unchanged, without memory. The arguments are
 * evaluated more than once. */
#define GROW(array, capacity, needed)                                                              \
    (__builtin_expect((needed) <= (capacity), 1) || ({                                             \
         size_t larger = 2 * (size_t)(needed) + 6;                                                 \
         void *moved = realloc(array, larger * sizeof *(array));                                   \
         if (moved) {                                                                              \
             (array) = moved;                                                                      \
             (capacity) = larger;                                                                  \
         }                                                                                         \
         moved != NULL;                                                                            \
     }))

#endif
