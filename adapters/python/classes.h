/* Names for classes. Everything here needs the global lock, and allocates no Python object. */
#ifndef VMSCOPE_PYTHON_CLASSES_H
#define VMSCOPE_PYTHON_CLASSES_H

#include "shared_map.h"
#include "text.h"

/* What is remembered about a class, until it dies. */
typedef enum {
    CLASS_LABEL,
    CLASS_OBSERVATION,
    CLASS_CALLEE_KIND, /* The callee_kind of its instances. */
    CLASS_FACTS
} class_fact;

/* By class and class_fact. */
MODULE_WIDE shared_map classes_facts;

/* Must come before any look-up. */
void classes_install(void);

vms_label classes_add_label(PyTypeObject *type);
vms_observation classes_add_observation(PyTypeObject *type);

static inline vms_label classes_label(PyTypeObject *type) {
    vms_label label = shared_map_get(&classes_facts, (uintptr_t)type, CLASS_LABEL);
    return VMS_LIKELY(label) ? label : classes_add_label(type);
}

static inline vms_observation classes_observation(PyTypeObject *type) {
    vms_observation seen = shared_map_get(&classes_facts, (uintptr_t)type, CLASS_OBSERVATION);
    return VMS_LIKELY(seen) ? seen : classes_add_observation(type);
}

#endif
