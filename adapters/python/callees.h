/* Tells apart and names what is called and written in C. The call hooks and the sampler share this,
 * so that a function has one name. Nothing here needs the global lock or runs any Python. */
#ifndef VMSCOPE_PYTHON_CALLEES_H
#define VMSCOPE_PYTHON_CALLEES_H

#include "shared_map.h"
#include "text.h"

typedef enum {
    CALLEE_NONE, /* Written in Python, or only a detour to something else. */
    CALLEE_BUILTIN,
    CALLEE_DESCRIPTOR,
    CALLEE_CYTHON,
    CALLEE_UFUNC,
    CALLEE_CLASS,
    CALLEE_INSTANCE /* Any other object whose class is written in C. */
} callee_kind;

/* Enough to name a callable after the object itself has gone, as a bound method soon does. */
typedef struct {
    const void *definition; /* A PyMethodDef, a class, or a ufunc's name. */
    const PyObject *object; /* A built-in's `self`, a descriptor's class, or a Cython function. */
    const PyTypeObject *self_type;
    const PyObject *module_name;
    callee_kind kind;
} callee;

/* The kind of callee that an instance of `type` is. Safe in signal handlers. */
callee_kind callee_kind_of(const PyTypeObject *type, memory_reader *read);

/* Fills `into`. False if a call of `callable` is no frame of its own. Safe in signal handlers. */
bool callee_identify(callee *into, const PyObject *callable, callee_kind kind, memory_reader *read);

/* Ids by definition and the address of its name, which tells apart definitions made at run time. A
 * value has CALLEE_KNOWN set, so that an id of 0 can be remembered too. */
typedef struct {
    shared_map ids;
    brief_lock lock; /* Guards the other fields. */
    size_t count;
    char name[TEXT_SIZE], part[TEXT_SIZE]; /* These buffers are here because the program's threads
                                              can have very small stacks. */
} callee_names;

#define CALLEE_KNOWN (UINT64_C(1) << 32)

/* The callee's id. It is 0 for a function of this module, and for one that can no longer be read.
 */
vms_fn callee_fn(callee_names *names, const callee *called, memory_reader *read);

#endif
