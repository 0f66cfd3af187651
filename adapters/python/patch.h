/* Puts a function in front of one of the interpreter's built-in functions.
 *
 * The C pointer in the method's definition is replaced, so the program sees the same objects, and
 * references that it already holds are covered. A patch stays for the life of the process.
 *
 * A built-in function is hashed and compared by that pointer. So its aliases must be patched with
 * it, and none that Python has put in a set, such as os.supports_fd, can be patched. */
#ifndef VMSCOPE_PYTHON_PATCH_H
#define VMSCOPE_PYTHON_PATCH_H

#include "cpython.h"

/* One for each calling convention. */
typedef union {
    PyCFunction plain; /* METH_NOARGS, METH_O and METH_VARARGS */
    PyCFunctionWithKeywords keywords;
    _PyCFunctionFast fast;
    _PyCFunctionFastWithKeywords fast_keywords;
} builtin;

#define METH_TUPLE_KEYWORDS (METH_VARARGS | METH_KEYWORDS)
#define METH_FAST_KEYWORDS (METH_FASTCALL | METH_KEYWORDS)

typedef struct {
    const char *module;
    const char *type; /* NULL for a function of the module. */
    const char *name;
    int convention;
    builtin replacement;
    builtin *original;
} patch;

/* Passes over a function that this version lacks, or that has another calling convention. */
void patch_apply(const patch *patches, size_t count);

/* As patch_apply, for one function in a table of methods that the caller has. It imports nothing.
 */
void patch_apply_to(PyMethodDef *methods, const patch *wanted);

/* Replaces a slot of a built-in class. Its special method and the subclasses that inherit it
 * follow, as do later ones. `original` is set first, since another thread may call at once. */
#define PATCH_SLOT(type, slot, method, replacement, original)                                      \
    ((original) = (type)->slot,                                                                    \
     patch_slot(type, offsetof(PyTypeObject, slot), method, (void *)(replacement)))

void patch_slot(PyTypeObject *type, size_t offset, const char *method, void *replacement);

/* An attribute of a module, or NULL with an exception set. */
PyObject *import_from(const char *module, const char *name);

#endif
