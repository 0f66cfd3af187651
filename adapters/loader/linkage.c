#include "linkage.h"

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

struct link_map *object_at(const void *address) {
    struct link_map *object = NULL;
    return address && dladdr1(address, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP) ? object
                                                                                         : NULL;
}

static uintptr_t dynamic_value(const struct link_map *object, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The dynamic linker has added the object's address to some entries and not to others. */
const void *dynamic_table(const struct link_map *object, ElfW(Sxword) tag) {
    uintptr_t value = dynamic_value(object, tag);
    return (const void *)(value && value < object->l_addr ? object->l_addr + value : value);
}

const ElfW(Rela) * relocation_for(const struct link_map *object, const char *name) {
    static const ElfW(Sxword) tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
    const char *names = dynamic_table(object, DT_STRTAB);
    for (size_t table = 0; table < 2; table++) {
        const ElfW(Rela) *relocations = dynamic_table(object, tables[table][0]);
        size_t count = dynamic_value(object, tables[table][1]) / sizeof *relocations;
        for (size_t i = 0; relocations && i < count; i++) {
            size_t index = ELF64_R_SYM(relocations[i].r_info);
            if (index && strcmp(names + symbols[index].st_name, name) == 0)
                return &relocations[i];
        }
    }
    return NULL;
}
