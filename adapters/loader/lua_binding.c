#include "lua_binding.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

#include "linkage.h"
#include "loader.h"
#include "lua_states.h"

enum { VERSION_INDEX_MASK = 0x7fff };

/* The index of the symbol through which `object` refers to `name`, or 0. */
static size_t reference_to(const struct link_map *object, const char *name) {
    const ElfW(Rela) *relocation = relocation_for(object, name);
    return relocation ? ELF64_R_SYM(relocation->r_info) : 0;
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

/* The function to which the dynamic linker would bind the reference of `object` to `name`. NULL if
 * it has no such reference. */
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
