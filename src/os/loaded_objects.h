/* The program and its libraries, as the dynamic linker has mapped them. */
#ifndef VMSCOPE_OS_LOADED_OBJECTS_H
#define VMSCOPE_OS_LOADED_OBJECTS_H

#include <link.h>
#include <stdbool.h>
#include <vmscope/names.h>

typedef struct vms__loaded_object {
    uintptr_t base;
    uintptr_t start, end;
    /* Pages that the dynamic linker made read-only once it had filled them in. */
    uintptr_t sealed_start, sealed_end;
    uintptr_t writable_start; /* Where the writable segments at the object's end begin. */
    bool is_libc;
    const Elf64_Sym *symbols;
    const char *names;
    const uint32_t *hash_table, *gnu_hash_table; /* Either may be NULL. */
    const Elf64_Rela *relocations[2];
    size_t relocation_counts[2];
} vms__loaded_object;

vms__loaded_object vms__describe_object(const struct dl_phdr_info *info);

static inline bool vms__object_holds(const vms__loaded_object *object, uintptr_t address) {
    return address >= object->start && address < object->end;
}

/* As vms_symbol_find. A child that is forked meanwhile could load no library, so the caller must
 * hold a lock that fork takes. */
bool vms__symbol_find(uintptr_t address, vms_symbol *symbol);

#endif
