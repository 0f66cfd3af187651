#include "numpy.h"

#include "newest.h"
#include "own_work.h"
#include "patch.h"
#include "session.h"

/* Places in NumPy's table of C functions, which are part of its stable interface. */
enum { FEATURE_VERSION = 211, DEFAULT_HANDLER = 306, FIRST_VERSION_WITH_HANDLERS = 0x0f };

typedef struct {
    void *context;
    void *(*allocate)(void *context, size_t bytes);
    void *(*allocate_zeroed)(void *context, size_t count, size_t size);
    void *(*resize)(void *context, void *block, size_t bytes);
} data_allocator;

/* The start of a PyDataMem_Handler. */
typedef struct {
    char name[127];
    uint8_t version;
    data_allocator allocator;
} data_handler;

static data_allocator original;
static builtin original_exec;
static vms_label array_label;
static __thread struct {
    bool is_for_array;
    uint32_t flags;
} request;

/* From 3.13 the array itself is counted under the same type. With sampling it is seldom chosen, so
 * data that NumPy does not take from its own cache is counted in its place. That needs
 * the array to be still waiting, as it never is without the global lock. */
static void begin_request(size_t new_bytes) {
    enum { SMALLEST_UNCACHED = 1024 };
    bool counts = !PYTHON_FROM(13);
    if (PYTHON_FROM(13) && !FREE_THREADED && new_bytes >= SMALLEST_UNCACHED &&
        in_main_interpreter(current_state()) &&
        vms_setting_of(session.recording, VMS_SETTING_ALLOC_RATE)) {
        counts = true;
        if (newest_allocation.thread && newest_allocation.type == array_label)
            newest_allocation.flags = VMS_OBJECT_PART;
    }
    request.is_for_array = true;
    request.flags = counts ? 0 : VMS_OBJECT_PART;
}

static void *end_request(void *block) {
    request.is_for_array = false;
    return block;
}

static void *allocate(void *context, size_t bytes) {
    begin_request(bytes);
    return end_request(original.allocate(context, bytes));
}

static void *allocate_zeroed(void *context, size_t count, size_t size) {
    begin_request(count * size);
    return end_request(original.allocate_zeroed(context, count, size));
}

static void *resize(void *context, void *old, size_t bytes) {
    begin_request(bytes);
    return end_request(original.resize(context, old, bytes));
}

void numpy_describe(vms_block *block) {
    if (!request.is_for_array)
        return;
    block->type = array_label;
    block->flags = request.flags;
}

const numpy_array *numpy_array_of(const PyObject *object) {
    for (const PyTypeObject *type = original.allocate ? Py_TYPE(object) : NULL; type;
         type = type->tp_base)
        if (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE) && strcmp(type->tp_name, "numpy.ndarray") == 0)
            return (const numpy_array *)object;
    return NULL;
}

static data_handler *handler_of(PyObject *module) {
    const char *name = module && PyModule_Check(module) ? PyModule_GetName(module) : NULL;
    if (!name || (strcmp(name, "numpy._core._multiarray_umath") != 0 &&
                  strcmp(name, "numpy.core._multiarray_umath") != 0))
        return NULL;
    PyObject *capsule = PyDict_GetItemString(PyModule_GetDict(module), "_ARRAY_API");
    void **table = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    if (!table || ((unsigned (*)(void))table[FEATURE_VERSION])() < FIRST_VERSION_WITH_HANDLERS)
        return NULL;
    return PyCapsule_GetPointer(*(PyObject **)table[DEFAULT_HANDLER], "mem_handler");
}

static void wrap_if_numpy(PyObject *module) {
    own_work work = own_work_begin();
    data_handler *handler = original.allocate ? NULL : handler_of(module);
    static bool is_wrapped;
    if (handler && is_first_to_claim(&is_wrapped)) {
        original = handler->allocator;
        __atomic_thread_fence(__ATOMIC_RELEASE);
        handler->allocator = (data_allocator){original.context, allocate, allocate_zeroed, resize};
    }
    own_work_end(work);
}

static PyObject *on_exec_dynamic(PyObject *self, PyObject *module) {
    PyObject *result = original_exec.plain(self, module);
    if (result && !original.allocate)
        wrap_if_numpy(module);
    return result;
}

void numpy_install(void) {
    static const patch loader = {"_imp",        NULL, "exec_dynamic", METH_O, {on_exec_dynamic},
                                 &original_exec};
    if (array_label)
        return;
    array_label = vms_label_intern("numpy.ndarray");
    own_work work = own_work_begin();
    patch_apply(&loader, 1);
    PyObject *modules = PyImport_GetModuleDict();
    wrap_if_numpy(PyDict_GetItemString(modules, "numpy._core._multiarray_umath"));
    wrap_if_numpy(PyDict_GetItemString(modules, "numpy.core._multiarray_umath"));
    own_work_end(work);
}
