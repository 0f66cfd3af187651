/* Python's objects in another process. Each function takes any address, and gives 0 or NULL for
 * one that is not what it expects. */
#ifndef VMSCOPE_PYTHON_DUMP_OBJECTS_H
#define VMSCOPE_PYTHON_DUMP_OBJECTS_H

#define Py_BUILD_CORE 1
#include <Python.h>
#include <internal/pycore_dict.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_object.h>
#include <internal/pycore_runtime.h>

#include <dump/reader.h>

#include "../cpython.h"

typedef uintptr_t py_object;

static inline py_object type_of(py_object object) { return VMD_FIELD(object, PyObject, ob_type); }

/* Must come before each process is read. */
void objects_forget(void);

const char *name_of_type(py_object type);
bool has_type(py_object object, const char *names);

/* The class, or base of it, that has this name. */
py_object base_named(py_object object, const char *name);

const char *string_of(py_object string);
const char *c_string_at(uintptr_t address);
uint64_t integer_of(py_object integer);

/* A copy for free, or NULL. */
uint8_t *bytes_of(py_object bytes, size_t *size);

typedef struct dict_item {
    py_object key, value;
} dict_item;

/* Adds dict_item to `items`. */
void items_of(py_object dict, vmd_list *items);
py_object item_named(py_object dict, const char *key);

/* One that the object itself holds: of an instance or a module. */
py_object attribute_of(py_object object, const char *name);

/* Adds the py_object of a list or a set to `members`. */
void members_of(py_object collection, vmd_list *members);

#endif
