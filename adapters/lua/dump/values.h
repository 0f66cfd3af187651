/* The values of another process's Lua. */
#ifndef VML_DUMP_VALUES_H
#define VML_DUMP_VALUES_H

#include <dump/reader.h>

#include "../layout.h"

static inline uint8_t tag_of(uintptr_t object) {
    uint8_t tag;
    VMD_READ(tag, object + offsetof(vm_object, tag));
    return tag;
}

/* The address of a string's text, or 0. */
uintptr_t text_of(uintptr_t string, size_t *length);

/* What a function runs: its prototype or its C function. 0 for any other value. */
uintptr_t code_of(const vm_value *value, bool *is_script);

#endif
