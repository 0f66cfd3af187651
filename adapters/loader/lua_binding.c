#include "lua_binding.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdint.h>
#include <string.h>

#include "loader.h"
#include "lua_states.h"

enum { VERSION_INDEX_MASK = 0x7fff };

static struct link_map *object_at(const void *address) {
    struct link_map *object = NULL;
    return dladdr1(address, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP) ? object : NULL;
}

static uintptr_t dynamic_value(const struct link_map *object, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The dynamic linker has added the object's address to some entries and not to others. */
static const void *dynamic_table(const struct link_map *object, ElfW(Sxword) tag) {
    uintptr_t value = dynamic_value(object, tag);
    return (const void *)(value && value < object->l_addr ? object->l_addr + value : value);
}

/* The index of the symbol through which `object` refers to `name`, or 0. */
static size_t reference_to(const struct link_map *object, const char *name) {
    static const ElfW(Sxword) tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
    const char *names = dynamic_table(object, DT_STRTAB);
    for (size_t table = 0; table < 2; table++) {
        const ElfW(Rela) *relocations = dynamic_table(object, tables[table][0]);
        size_t count = dynamic_value(object, tables[table][1]) / sizeof *relocations;
        for (size_t i = 0; relocations && i < count; i++) {
            size_t index = ELF64_R_SYM(relocations[i].r_info);
            if (index && strcmp(names + symbols[index].st_name, name) == 0)
                return index;
        }
    }
    return 0;
}

static const void *after(const void *entry, size_t offset) {
    return offset ? (const char *)entry + offset : NULL;
}

/* The version that a symbol of `object` asks for, such as "LUA_5.3", or NULL. */
static const char *version_of(const struct link_map *object, size_t symbol) {
    const ElfW(Half) *versions = dynamic_table(object, DT_VERSYM);
    const char *names = dynamic_table(object, DT_STRTAB);
    unsigned wanted = versions ? versions[symbol] & VERSION_INDEX_MASK : 0;
    if (wanted <= VER_NDX_GLOBAL)
        return NULL;
    for (const ElfW(Verneed) *file = dynamic_table(object, DT_VERNEED); file;
         file = after(file, file->vn_next))
        for (const ElfW(Vernaux) *needed = after(file, file->vn_aux); needed;
             needed = after(needed, needed->vna_next))
            if (needed->vna_other == wanted)
                return names + needed->vna_name;
    for (const ElfW(Verdef) *own = dynamic_table(object, DT_VERDEF); own;
         own = after(own, own->vd_next))
        if (own->vd_ndx == wanted)
            return names + ((const ElfW(Verdaux) *)after(own, own->vd_aux))->vda_name;
    return NULL;
}

static void *find_version(const struct link_map *object, const char *name, const char *version) {
    void *found = dlvsym(RTLD_NEXT, name, version);
    void *handle = found ? NULL : dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (handle) {
        found = dlvsym(handle, name, version);
        dlclose(handle);
    }
    dlerror();
    return found && object_at(found) != object_at((const void *)object_at) ? found : NULL;
}

/* NULL if `object` does not refer to `name`. */
static void *binding_in(const struct link_map *object, const char *name) {
    size_t symbol = object ? reference_to(object, name) : 0;
    const char *version = symbol ? version_of(object, symbol) : NULL;
    void *found = version ? find_version(object, name, version) : NULL;
    return found || !symbol ? found : loader_symbol(object->l_ld, name);
}

/* After a tail call the return address is not in the object that made the call. That object was
 * probably loaded last. */
static void *binding_in_any(const char *name) {
    const struct link_map *object = object_at((const void *)object_at);
    while (object->l_next)
        object = object->l_next;
    void *found = NULL;
    for (; object && !found; object = object->l_prev)
        if (object->l_ld && reference_to(object, name) && !loader_lua_has_adapter(object->l_ld))
            found = binding_in(object, name);
    return found ? found : loader_symbol(NULL, name);
}

void *loader_lua_binding(const void *caller, const char *name) {
    int saved_errno = errno;
    void *found = binding_in(object_at(caller), name);
    found = found ? found : binding_in_any(name);
    errno = saved_errno;
    return found;
}
