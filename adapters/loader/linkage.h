/* Reads the dynamic linker's tables for an object that is loaded. */
#ifndef VMSCOPE_LOADER_LINKAGE_H
#define VMSCOPE_LOADER_LINKAGE_H

#include <link.h>

/* The object that `address` is in, or NULL. */
struct link_map *object_at(const void *address);

/* The table that an entry of the dynamic section points to, or NULL. */
const void *dynamic_table(const struct link_map *object, ElfW(Sxword) tag);

/* The first relocation through which `object` refers to `name`, or NULL. */
const ElfW(Rela) * relocation_for(const struct link_map *object, const char *name);

#endif
