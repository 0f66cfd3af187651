/* Offsets that only the files of this folder need, beside those of layout.h. */
#ifndef VMH_VM_FIELDS_H
#define VMH_VM_FIELDS_H

#include "../layout.h"

typedef struct vm_field_offsets {
    size_t entry_bci; /* In an nmethod. */
    struct {
        size_t method, id, level, entry_bci;
    } task;
    struct {
        size_t environment, task;
    } compiler_thread;
    struct {
        uintptr_t first; /* The address of the pointer to the first loader. */
        size_t next, classes;
    } loader;
    struct {
        size_t next, layout_helper, methods;
    } klass;
    struct {
        size_t in_method, method, records, size;
    } profile; /* MethodData */
    /* A call's operand is an index into these entries, which lead on to the constant pool. */
    struct {
        size_t cache, cache_size, array, entry_size, pool_index;
    } calls;
} vm_field_offsets;

/* Constant once vm_fields_find has succeeded. */
extern vm_field_offsets vm_fields;

/* Call it after layout_read. False for a VM that is not a known one. */
bool vm_fields_find(void);

#endif
