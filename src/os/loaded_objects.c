#include "os/loaded_objects.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void read_dynamic_section(vms__loaded_object *object, const Elf64_Dyn *entry) {
    uintptr_t values[DT_JMPREL + 1] = {0}, relative = 0, gnu_hash = 0;
    for (; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag > 0 && entry->d_tag <= DT_JMPREL)
            values[entry->d_tag] = entry->d_un.d_val;
        else if (entry->d_tag == DT_RELACOUNT)
            relative = entry->d_un.d_val;
        else if (entry->d_tag == DT_GNU_HASH)
            gnu_hash = entry->d_un.d_val;
    /* glibc adds the base to these addresses, and musl does not. */
    uintptr_t base = vms__object_holds(object, values[DT_SYMTAB]) ? 0 : object->base;
    object->symbols = (const Elf64_Sym *)(base + values[DT_SYMTAB]);
    object->names = (const char *)(base + values[DT_STRTAB]);
    object->hash_table = values[DT_HASH] ? (const uint32_t *)(base + values[DT_HASH]) : NULL;
    object->gnu_hash_table = gnu_hash ? (const uint32_t *)(base + gnu_hash) : NULL;
    object->relocations[0] = (const Elf64_Rela *)(base + values[DT_JMPREL]);
    object->relocation_counts[0] = values[DT_PLTRELSZ] / sizeof(Elf64_Rela);
    /* The relative ones come first, are the great majority, and name no symbol. */
    object->relocations[1] = (const Elf64_Rela *)(base + values[DT_RELA]) + relative;
    object->relocation_counts[1] = values[DT_RELASZ] / sizeof(Elf64_Rela) - relative;
}

vms__loaded_object vms__describe_object(const struct dl_phdr_info *info) {
    vms__loaded_object object = {.base = info->dlpi_addr,
                                 .start = UINTPTR_MAX,
                                 .writable_start = UINTPTR_MAX,
                                 .is_libc = strstr(info->dlpi_name, "/libc.so")};
    uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1), dynamic = 0;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        uintptr_t start = object.base + info->dlpi_phdr[i].p_vaddr;
        uintptr_t end = start + info->dlpi_phdr[i].p_memsz;
        if (info->dlpi_phdr[i].p_type == PT_LOAD) {
            object.start = start < object.start ? start : object.start;
            object.end = end > object.end ? end : object.end;
            if (!(info->dlpi_phdr[i].p_flags & PF_W))
                object.writable_start = UINTPTR_MAX;
            else if (object.writable_start == UINTPTR_MAX)
                object.writable_start = start;
        } else if (info->dlpi_phdr[i].p_type == PT_GNU_RELRO) {
            object.sealed_start = start & page_mask;
            object.sealed_end = end & page_mask;
        } else if (info->dlpi_phdr[i].p_type == PT_DYNAMIC) {
            dynamic = start;
        }
    }
    if (dynamic && sizeof(void *) == sizeof(Elf64_Addr))
        read_dynamic_section(&object, (const Elf64_Dyn *)dynamic);
    return object;
}

/* Only the hash tables tell. In GNU's, the symbols end with the chain of the highest bucket. */
static size_t count_symbols(const vms__loaded_object *object) {
    const uint32_t *table = object->gnu_hash_table;
    if (!table)
        return object->hash_table ? object->hash_table[1] : 0;
    uint32_t bucket_count = table[0], first_hashed = table[1], last = 0;
    const uint32_t *buckets = table + 4 + (size_t)table[2] * 2, *chains = buckets + bucket_count;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = buckets[i] > last ? buckets[i] : last;
    if (last < first_hashed)
        return 0;
    while (!(chains[last - first_hashed] & 1))
        last++;
    return (size_t)last + 1;
}

/* An import has an address where a main program offers a stub for it. */
static const Elf64_Sym *symbol_around(const vms__loaded_object *object, uintptr_t offset) {
    const Elf64_Sym *best = NULL;
    for (size_t i = 0, count = count_symbols(object); i < count; i++) {
        const Elf64_Sym *symbol = &object->symbols[i];
        bool covers = offset == symbol->st_value || offset - symbol->st_value < symbol->st_size;
        if (covers && symbol->st_value && symbol->st_name && symbol->st_shndx != SHN_ABS &&
            ELF64_ST_TYPE(symbol->st_info) != STT_TLS &&
            (!best || symbol->st_value > best->st_value))
            best = symbol;
    }
    return best;
}

typedef struct symbol_search {
    uintptr_t address;
    vms_symbol *result;
} symbol_search;

static int search_object(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    const symbol_search *search = context;
    vms__loaded_object object = vms__describe_object(info);
    if (!vms__object_holds(&object, search->address))
        return 0;
    vms_symbol *result = search->result;
    const char *path = info->dlpi_name[0] ? info->dlpi_name : program_invocation_name;
    const char *slash = strrchr(path, '/');
    snprintf(result->library, sizeof result->library, "%s", slash ? slash + 1 : path);
    result->library_start = object.start & ~((uintptr_t)getpagesize() - 1);
    const Elf64_Sym *symbol = symbol_around(&object, search->address - object.base);
    if (symbol) {
        snprintf(result->name, sizeof result->name, "%s", object.names + symbol->st_name);
        result->start = object.base + symbol->st_value;
    }
    return 1;
}

/* dladdr would wait for all of a dlopen on another thread, whose constructors may fork or exit. */
bool vms__symbol_find(uintptr_t address, vms_symbol *symbol) {
    *symbol = (vms_symbol){0};
    return dl_iterate_phdr(search_object, &(symbol_search){address, symbol});
}
