/* How a text starts and ends. */
#ifndef VMSCOPE_ADAPTERS_AFFIXES_H
#define VMSCOPE_ADAPTERS_AFFIXES_H

#include <stdbool.h>
#include <string.h>

static inline bool text_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static inline bool text_ends_with(const char *text, const char *ending) {
    size_t length = strlen(text), wanted = strlen(ending);
    return length >= wanted && memcmp(text + length - wanted, ending, wanted) == 0;
}

#endif
