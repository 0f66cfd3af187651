/* The JVM's import of vfprintf is redirected for one line. The JVM has no threads yet. */
#include "announcement.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "../../common/loaded_objects.h"
#include "../linkage.h"

#define ANNOUNCEMENT "Picked up %s: %s\n"

typedef struct import {
    void **slot;
    void *original;
} import;

/* A JVM that was built with _FORTIFY_SOURCE calls the checked function in place of the plain one.
 */
static import plain, checked;
static const char *users_options;

static bool store(void **slot, void *function) {
    loaded_object jvm = loaded_object_at((uintptr_t)slot);
    return loaded_object_store(&jvm, slot, function);
}

static void restore(const import *changed) {
    if (changed->slot)
        store(changed->slot, changed->original);
}

__attribute__((format(printf, 2, 0))) static int print(FILE *stream, const char *format,
                                                       va_list arguments) {
    if (strcmp(format, ANNOUNCEMENT) != 0)
        return vfprintf(stream, format, arguments);
    restore(&plain);
    restore(&checked);
    return users_options ? fprintf(stream, ANNOUNCEMENT, "JAVA_TOOL_OPTIONS", users_options) : 0;
}

__attribute__((format(printf, 3, 0))) static int
print_checked(FILE *stream, int level, const char *format, va_list arguments) {
    (void)level;
    return print(stream, format, arguments);
}

static import redirect(const struct link_map *jvm, const char *name, void *replacement) {
    const ElfW(Rela) *relocation = relocation_for(jvm, name);
    if (!relocation)
        return (import){0};
    void **slot = (void **)(jvm->l_addr + relocation->r_offset);
import changed = {slot, * slot };
    return store(slot, replacement) ? changed : (import){0};
}

bool announcement_replace(const void *jvm, const char *options) {
    users_options = options;
    plain = redirect(object_at(jvm), "vfprintf", (void *)print);
    checked = redirect(object_at(jvm), "__vfprintf_chk", (void *)print_checked);
    return plain.slot || checked.slot;
}
