#include "vm_statics.h"

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

static void *pointer_in(const char *entry, const uint64_t *offset) {
    return *(void *const *)(entry + *offset);
}

void *vm_static(void *library, const char *type, const char *field) {
    const char *const *table = dlsym(library, VM_STRUCTS);
    const uint64_t *stride = dlsym(library, "gHotSpotVMStructEntryArrayStride"),
                   *type_at = dlsym(library, "gHotSpotVMStructEntryTypeNameOffset"),
                   *field_at = dlsym(library, "gHotSpotVMStructEntryFieldNameOffset"),
                   *address_at = dlsym(library, "gHotSpotVMStructEntryAddressOffset");
    if (!table || !*table || !stride || !type_at || !field_at || !address_at)
        return NULL;
    for (const char *entry = *table; pointer_in(entry, type_at); entry += *stride)
        if (strcmp(pointer_in(entry, type_at), type) == 0 &&
            strcmp(pointer_in(entry, field_at), field) == 0)
            return pointer_in(entry, address_at);
    return NULL;
}
