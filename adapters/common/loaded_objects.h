/* Finds the program or library that holds an address, and reads and changes what the dynamic linker
 * has set up for it. */
#ifndef VMSCOPE_ADAPTERS_LOADED_OBJECTS_H
#define VMSCOPE_ADAPTERS_LOADED_OBJECTS_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct loaded_object {
    uintptr_t base;
    const ElfW(Dyn) * dynamic;             /* NULL in a static program. */
    uintptr_t segment_start, segment_size; /* The segment that holds the address. */
    uintptr_t sealed_start, sealed_end; /* The pages that the dynamic linker has made read-only. */
} loaded_object;

typedef struct loaded_object_search {
    uintptr_t address;
    loaded_object *found;
} loaded_object_search;

static inline int loaded_object_match(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    const loaded_object_search *search = context;
    loaded_object object = {.base = info->dlpi_addr};
    uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1);
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = object.base + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) {
            object.segment_start = start;
            object.segment_size = segment->p_memsz;
        } else if (segment->p_type == PT_DYNAMIC) {
            object.dynamic = (const ElfW(Dyn) *)start;
        } else if (segment->p_type == PT_GNU_RELRO) {
            object.sealed_start = start & page_mask;
            object.sealed_end = (start + segment->p_memsz) & page_mask;
        }
    }
    if (object.segment_size)
        *search->found = object;
    return object.segment_size != 0;
}

/* All zero if no object holds `address`. It takes the dynamic linker's lock. */
static inline loaded_object loaded_object_at(uintptr_t address) {
    loaded_object found = {0};
    dl_iterate_phdr(loaded_object_match, &(loaded_object_search){address, &found});
    return found;
}

/* The value of an entry of the dynamic section, or 0. */
static inline uintptr_t loaded_object_value(const loaded_object *object, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The table that an entry points to. glibc has added the base to such entries, and musl has not. */
static inline const void *loaded_object_table(const loaded_object *object, ElfW(Sxword) tag) {
    uintptr_t value = loaded_object_value(object, tag);
    return (const void *)(value < object->base ? object->base + value : value);
}

/* Stores a function in one of the object's relocated slots. False if its page cannot be written. */
static inline bool loaded_object_store(const loaded_object *object, void **slot, void *function) {
    uintptr_t address = (uintptr_t)slot;
    void *page = (void *)(address & ~((uintptr_t)getpagesize() - 1));
    bool is_sealed = address >= object->sealed_start && address < object->sealed_end;
    if (is_sealed && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0)
        return false;
    __atomic_store_n(slot, function, __ATOMIC_RELEASE);
    if (is_sealed)
        mprotect(page, 1, PROT_READ);
    return true;
}

#endif
