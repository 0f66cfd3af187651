#include "symbols.h"

#include <dlfcn.h>

#include "../common/loaded_objects.h"

address_range symbols_range_of(const void *address) {
    Dl_info found;
    const ElfW(Sym) *symbol = NULL;
    if (!dladdr1(address, &found, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
        return (address_range){0};
    uintptr_t start = (uintptr_t)found.dli_saddr;
    return (address_range){start, start + symbol->st_size};
}

/* True if it has changed a slot of that table of relocations. */
static bool redirect_in(const loaded_object *python, ElfW(Sxword) table_tag, ElfW(Sxword) size_tag,
                        const char *name, void *replacement) {
    const ElfW(Sym) *symbols = loaded_object_table(python, DT_SYMTAB);
    const char *names = loaded_object_table(python, DT_STRTAB);
    const ElfW(Rela) *table = loaded_object_table(python, table_tag);
    size_t count = loaded_object_value(python, size_tag) / sizeof *table;
    bool is_done = false;
    /* Thousands of relocations that name no symbol come first, and their pages can stay on disk. */
    for (size_t i = table_tag == DT_RELA ? loaded_object_value(python, DT_RELACOUNT) : 0; i < count;
         i++)
        if (!strcmp(names + symbols[ELF64_R_SYM(table[i].r_info)].st_name, name))
            is_done |= loaded_object_store(python, (void **)(python->base + table[i].r_offset),
                                           replacement);
    return is_done;
}

bool symbols_redirect(const char *name, void *replacement) {
    /* The address of a function or a type may lie in the executable that embeds Python. */
    loaded_object python = loaded_object_at((uintptr_t)Py_GetCopyright());
    if (!python.dynamic)
        return false;
    bool has_call = redirect_in(&python, DT_JMPREL, DT_PLTRELSZ, name, replacement);
    return redirect_in(&python, DT_RELA, DT_RELASZ, name, replacement) || has_call;
}
