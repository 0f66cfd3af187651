/* Tells the data of NumPy's arrays from other blocks. It needs NumPy 1.22, and imports nothing. */
#ifndef VMSCOPE_PYTHON_NUMPY_H
#define VMSCOPE_PYTHON_NUMPY_H

#include "cpython.h"

/* Covers a NumPy that is imported later too, and lasts as long as the process. */
void numpy_install(void);

/* Gives `block` its type if the calling thread is allocating it for an array. Needs no lock. */
void numpy_describe(vms_block *block);

/* The start of a PyArrayObject. */
typedef struct {
    PyObject head;
    void *data;
    int dimension_count;
    void *dimensions, *strides;
    PyObject *base;
} numpy_array;

/* NULL if the object is no array. */
const numpy_array *numpy_array_of(const PyObject *object);

#endif
