/* A birth counts an allocation whose place is known, and starts to follow the object. */
#ifndef VMSCOPE_RECORD_HEAP_BIRTHS_H
#define VMSCOPE_RECORD_HEAP_BIRTHS_H

#include "record/thread.h"

static inline uint32_t vms__label_and_variant(vms_label type, uint32_t flags) {
    uint32_t variant = (flags & VMS_OBJECT_REPLACED ? VMS__VARIANT_REPLACED : 0) |
                       (flags & VMS_OBJECT_MUTABLE ? VMS__VARIANT_MUTABLE : 0) |
                       (flags & VMS_OBJECT_PART ? VMS__VARIANT_PART : 0) |
                       (flags & VMS_OBJECT_NATIVE ? VMS__VARIANT_NATIVE : 0);
    return VMS__KEY(type, variant);
}

/* `weight` is the bytes that the object stands for, or 0 if the recorder's own sampling chose it.
 * With no address it is only counted. The caller must be allowed to add to the table that `detail`
 * is in. */
void vms__birth(vms_thread *thread, vms__detail *detail, uintptr_t address, size_t bytes,
                uint64_t weight);

/* The same at the place that the thread has located, with VMS_OBJECT_ flags. False if that place is
 * not recorded. Owner only, after vms__event_begin. */
bool vms__birth_here(vms_thread *thread, uintptr_t address, size_t bytes, uint64_t weight,
                     vms_label type, uint32_t line, uint32_t flags);

#endif
