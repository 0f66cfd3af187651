#include <dlfcn.h>
#include <link.h>
#include <stdint.h>

#include "linkage.h"
#include "loader.h"

/* The linker defines these at the two ends of the loader. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

/* Asking dladdr would search every symbol of the runtime. */
static bool is_own(const void *address) {
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_end;
}

/* Searches the object and what it depends on. For the main program that is the global scope. */
static void *find_from(const struct link_map *object, const char *name) {
    void *handle = dlopen(object->l_name[0] ? object->l_name : NULL, RTLD_LAZY | RTLD_NOLOAD);
    void *found = handle ? dlsym(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    return found;
}

/* The program must not find a failed search of ours in dlerror. */
static void *without_error(void *found) {
    dlerror();
    return found;
}

void *loader_symbol(const void *caller, const char *name) {
    void *found = dlsym(RTLD_DEFAULT, name);
    if (found && is_own(found))
        found = dlsym(RTLD_NEXT, name);
    const struct link_map *object = found ? NULL : object_at(caller);
    if (object && (found = find_from(object, name)) && is_own(found))
        found = NULL;
    return without_error(found);
}

bool loader_object_defines(const void *caller, const char *name) {
    const struct link_map *object = object_at(caller);
    return object && object_at(without_error(find_from(object, name))) == object;
}
