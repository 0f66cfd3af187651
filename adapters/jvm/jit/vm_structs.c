#include "vm_structs.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* An array of entries that ends with one whose name is NULL. The rest are offsets in an entry. */
typedef struct table {
    const char *entries;
    size_t stride;
    size_t name;
    size_t value;
} table;

static void *library;
static table fields, types, int_constants, long_constants;
static struct { size_t name, is_static, address; } field_column;

static const char *text_at(const char *entry, size_t offset) {
    return *(const char *const *)(const void *)(entry + offset);
}

static uint64_t word_at(const char *entry, size_t offset) {
    return *(const uint64_t *)(const void *)(entry + offset);
}

static int32_t int_at(const char *entry, size_t offset) {
    return *(const int32_t *)(const void *)(entry + offset);
}

void *vm_export(const char *name) { return library ? dlsym(library, name) : NULL; }

static const void *table_export(const char *kind, const char *suffix) {
    char name[96];
    (void)snprintf(name, sizeof name, "gHotSpotVM%s%s", kind, suffix);
    return vm_export(name);
}

static bool read_column(const char *kind, const char *suffix, size_t *column) {
    const uint64_t *value = table_export(kind, suffix);
    if (value)
        *column = *value;
    return value != NULL;
}

static bool open_table(table *opened, const char *kind, const char *name, const char *value) {
    const char *const *entries = (const char *const *)table_export(kind, "s");
    if (!entries || !read_column(kind, "EntryArrayStride", &opened->stride) ||
        !read_column(kind, name, &opened->name) || !read_column(kind, value, &opened->value))
        return false;
    opened->entries = *entries;
    return opened->stride != 0;
}

bool vm_structs_open(JavaVM *vm) {
    if (fields.entries)
        return true;
    Dl_info place;
    if (!library && dladdr(*vm, &place))
        library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return open_table(&types, "Type", "EntryTypeNameOffset", "EntrySizeOffset") &&
           open_table(&int_constants, "IntConstant", "EntryNameOffset", "EntryValueOffset") &&
           open_table(&long_constants, "LongConstant", "EntryNameOffset", "EntryValueOffset") &&
           read_column("Struct", "EntryFieldNameOffset", &field_column.name) &&
           read_column("Struct", "EntryIsStaticOffset", &field_column.is_static) &&
           read_column("Struct", "EntryAddressOffset", &field_column.address) &&
           open_table(&fields, "Struct", "EntryTypeNameOffset", "EntryOffsetOffset");
}

static const char *find_from(const table *searched, const char *entry, const char *name) {
    for (; entry && text_at(entry, searched->name); entry += searched->stride)
        if (strcmp(text_at(entry, searched->name), name) == 0)
            return entry;
    return NULL;
}

static const char *find(const table *searched, const char *name) {
    return find_from(searched, searched->entries, name);
}

static const char *find_field(const char *type, const char *field) {
    const char *entry = find(&fields, type);
    while (entry && strcmp(text_at(entry, field_column.name), field) != 0)
        entry = find_from(&fields, entry + fields.stride, type);
    return entry;
}

ptrdiff_t vm_field_offset(const char *type, const char *field) {
    const char *entry = find_field(type, field);
    if (!entry || int_at(entry, field_column.is_static))
        return -1;
    return (ptrdiff_t)word_at(entry, fields.value);
}

void *vm_static_address(const char *type, const char *field) {
    const char *entry = find_field(type, field);
    if (!entry || !int_at(entry, field_column.is_static))
        return NULL;
    return (void *)text_at(entry, field_column.address);
}

size_t vm_type_size(const char *type) {
    const char *entry = find(&types, type);
    return entry ? word_at(entry, types.value) : 0;
}

int64_t vm_constant(const char *name, int64_t fallback) {
    const char *entry = find(&int_constants, name);
    if (entry)
        return int_at(entry, int_constants.value);
    entry = find(&long_constants, name);
    return entry ? (int64_t)word_at(entry, long_constants.value) : fallback;
}

void *vm_flag_address(const char *name) {
    const char *const *flags = (const char *const *)vm_static_address("JVMFlag", "flags");
    ptrdiff_t name_offset = vm_field_offset("JVMFlag", "_name");
    ptrdiff_t address_offset = vm_field_offset("JVMFlag", "_addr");
    size_t stride = vm_type_size("JVMFlag");
    if (!flags || name_offset < 0 || address_offset < 0 || !stride)
        return NULL;
    table all = {*flags, stride, (size_t)name_offset, (size_t)address_offset};
    const char *entry = find(&all, name);
    return entry ? (void *)text_at(entry, all.value) : NULL;
}
