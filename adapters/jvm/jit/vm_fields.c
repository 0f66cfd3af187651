#include "vm_fields.h"

#include "vm_structs.h"

vm_field_offsets vm_fields;

enum { EVERY_VERSION };

static const struct {
    size_t *offset;
    int version;
    const char *type;
    const char *field; /* NULL asks for the type's size. */
} wanted[] = {
    {&vm_fields.entry_bci, EVERY_VERSION, "nmethod", "_entry_bci"},
    {&vm_fields.task.method, EVERY_VERSION, "CompileTask", "_method"},
    {&vm_fields.task.id, EVERY_VERSION, "CompileTask", "_compile_id"},
    {&vm_fields.task.level, EVERY_VERSION, "CompileTask", "_comp_level"},
    {&vm_fields.task.entry_bci, EVERY_VERSION, "CompileTask", "_osr_bci"},
    {&vm_fields.compiler_thread.environment, EVERY_VERSION, "CompilerThread", "_env"},
    {&vm_fields.loader.next, EVERY_VERSION, "ClassLoaderData", "_next"},
    {&vm_fields.loader.classes, EVERY_VERSION, "ClassLoaderData", "_klasses"},
    {&vm_fields.klass.next, EVERY_VERSION, "Klass", "_next_link"},
    {&vm_fields.klass.layout_helper, EVERY_VERSION, "Klass", "_layout_helper"},
    {&vm_fields.klass.methods, EVERY_VERSION, "InstanceKlass", "_methods"},
    {&vm_fields.profile.in_method, EVERY_VERSION, "Method", "_method_data"},
    {&vm_fields.profile.method, EVERY_VERSION, "MethodData", "_method"},
    {&vm_fields.profile.records, EVERY_VERSION, "MethodData", "_data[0]"},
    {&vm_fields.profile.size, EVERY_VERSION, "MethodData", "_data_size"},
    {&vm_fields.calls.cache, EVERY_VERSION, "ConstantPool", "_cache"},
    {&vm_fields.calls.cache_size, 17, "ConstantPoolCache", NULL},
    {&vm_fields.calls.entry_size, 17, "ConstantPoolCacheEntry", NULL},
    {&vm_fields.calls.pool_index, 17, "ConstantPoolCacheEntry", "_indices"},
    {&vm_fields.calls.array, 25, "ConstantPoolCache", "_resolved_method_entries"},
    {&vm_fields.calls.entry_size, 25, "ResolvedMethodEntry", NULL},
    {&vm_fields.calls.pool_index, 25, "ResolvedMethodEntry", "_cpool_index"},
};

bool vm_fields_find(void) {
    if (!layout.is_usable || vm_fields.loader.first)
        return layout.is_usable;
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
        if (wanted[i].version != EVERY_VERSION && wanted[i].version != layout.version)
            continue;
        ptrdiff_t found = wanted[i].field ? vm_field_offset(wanted[i].type, wanted[i].field)
                                          : (ptrdiff_t)vm_type_size(wanted[i].type);
        if (found < (wanted[i].field ? 0 : 1))
            return false;
        *wanted[i].offset = (size_t)found;
    }
    /* The tables leave out a compiler thread's task, which follows its `_env` and its `_log`. */
    vm_fields.compiler_thread.task = vm_fields.compiler_thread.environment + 2 * sizeof(void *);
    vm_fields.loader.first = (uintptr_t)vm_static_address("ClassLoaderDataGraph", "_head");
    return vm_fields.loader.first != 0;
}
