/* The JVM's import of vfprintf is redirected for one line. The JVM has no threads yet. */
#include "announcement.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../linkage.h"

#define ANNOUNCEMENT "Picked up %s: %s\n"

typedef struct import {
    void **slot;
    void *original;
} import;

/* A build that is fortified calls the second. */
static import plain, checked;
static const char *users_options;

static uintptr_t page_of(uintptr_t address) { return address & -(uintptr_t)getpagesize(); }

/* The dynamic linker protects the whole pages of this segment. */
static int holds_protected(struct dl_phdr_info *object, size_t size, void *slot) {
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_GNU_RELRO && (uintptr_t)slot >= page_of(start) &&
            (uintptr_t)slot < page_of(start + part->p_memsz))
            return true;
    }
    return false;
}

static bool store(void **slot, void *function) {
    void *page = (void *)page_of((uintptr_t)slot);
    bool is_protected = dl_iterate_phdr(holds_protected, slot);
    if (is_protected && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0)
        return false;
    *slot = function;
    if (is_protected)
        mprotect(page, 1, PROT_READ);
    return true;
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
