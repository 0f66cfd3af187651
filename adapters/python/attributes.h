/* Reads the program's objects without running any of its code. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_ATTRIBUTES_H
#define VMSCOPE_PYTHON_ATTRIBUTES_H

#include "cpython.h"

/* A string that becomes an object when it is first needed. */
typedef struct {
    const char *text;
    PyObject *object;
} lasting_name;

#define NAME(literal)                                                                              \
    ({                                                                                             \
        static lasting_name lasting = {literal, NULL};                                             \
        &lasting;                                                                                  \
    })

/* name_object, attribute_of and item_of give a borrowed reference or NULL, take NULL, and leave no
 * exception set. They may allocate, so they belong inside own_work. */
PyObject *name_object(lasting_name *name);

/* What the object itself stores under that name. A property or a method does not count. */
PyObject *attribute_of(PyObject *object, lasting_name *name);

/* The value of a key in what may be a dict. */
PyObject *item_of(PyObject *dict, lasting_name *key);

/* The C function behind an attribute of a built-in class, or NULL. */
getter getter_of(const PyTypeObject *type, const char *name);

#endif
