#include "symbols.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

address_range symbols_range_of(const void *address) {
    Dl_info found;
    const ElfW(Sym) *symbol = NULL;
    if (!dladdr1(address, &found, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
        return (address_range){0};
    uintptr_t start = (uintptr_t)found.dli_saddr;
    return (address_range){start, start + symbol->st_size};
}

typedef struct {
    const char *name;
    void *replacement;
    bool done;
    uintptr_t base;
    const ElfW(Dyn) * dynamic;
    address_range read_only; /* Whole pages, which the loader protected after filling them. */
} redirection;

static uintptr_t dynamic_value(const redirection *wanted, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = wanted->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader adds the base to these on most machines, but not on all. */
static const void *dynamic_address(const redirection *wanted, ElfW(Sxword) tag) {
    uintptr_t value = dynamic_value(wanted, tag);
    return (const void *)(value < wanted->base ? wanted->base + value : value);
}

static void replace(redirection *wanted, uintptr_t slot) {
    size_t page_size = (size_t)getpagesize();
    void *page = (void *)(slot - slot % page_size);
    bool is_protected = range_holds(wanted->read_only, slot, sizeof slot);
    if (is_protected && mprotect(page, page_size, PROT_READ | PROT_WRITE))
        return;
    __atomic_store_n((void **)slot, wanted->replacement, __ATOMIC_RELEASE);
    if (is_protected)
        mprotect(page, page_size, PROT_READ);
    wanted->done = true;
}

static void search(redirection *wanted, ElfW(Sxword) table_tag, ElfW(Sxword) size_tag) {
    const ElfW(Sym) *symbols = dynamic_address(wanted, DT_SYMTAB);
    const char *names = dynamic_address(wanted, DT_STRTAB);
    const ElfW(Rela) *table = dynamic_address(wanted, table_tag);
    /* Thousands of relocations that name no symbol come first, and their pages can stay on disk. */
    size_t first = table_tag == DT_RELA ? dynamic_value(wanted, DT_RELACOUNT) : 0;
    for (size_t i = first, count = dynamic_value(wanted, size_tag) / sizeof *table; i < count; i++)
        if (!strcmp(names + symbols[ELF64_R_SYM(table[i].r_info)].st_name, wanted->name))
            replace(wanted, wanted->base + table[i].r_offset);
}

static int visit_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    redirection *wanted = context;
    bool is_interpreter = false;
    uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1);
    wanted->base = object->dlpi_addr;
    wanted->dynamic = NULL;
    wanted->read_only = (address_range){0};
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = wanted->base + segment->p_vaddr, end = start + segment->p_memsz;
        /* The address of a function or a type may lie in the executable that embeds Python. */
        if (segment->p_type == PT_LOAD)
            is_interpreter |=
                range_holds((address_range){start, end}, (uintptr_t)Py_GetCopyright(), 1);
        else if (segment->p_type == PT_DYNAMIC)
            wanted->dynamic = (const void *)start;
        else if (segment->p_type == PT_GNU_RELRO)
            wanted->read_only = (address_range){start & page_mask, end & page_mask};
    }
    if (is_interpreter && wanted->dynamic) {
        search(wanted, DT_JMPREL, DT_PLTRELSZ);
        search(wanted, DT_RELA, DT_RELASZ);
    }
    return is_interpreter;
}

bool symbols_redirect(const char *name, void *replacement) {
    redirection wanted = {.name = name, .replacement = replacement};
    dl_iterate_phdr(visit_object, &wanted);
    return wanted.done;
}
