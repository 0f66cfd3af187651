#ifndef VMSCOPE_PYTHON_GROW_H
#define VMSCOPE_PYTHON_GROW_H

#include <stdbool.h>
#include <stdlib.h>

/* Makes room for `needed` items in a malloc'ed array. False, with the array unchanged, without
 * memory. */
#define GROW(array, capacity, needed)                                                              \
    ((needed) <= (capacity) || ({                                                                  \
         size_t larger = 2 * (needed) + 62;                                                        \
         void *moved = realloc(array, larger * sizeof *(array));                                   \
         if (moved) {                                                                              \
             (array) = moved;                                                                      \
             (capacity) = larger;                                                                  \
         }                                                                                         \
         moved != NULL;                                                                            \
     }))

#endif
