#include "results.h"

static PyTypeObject *result_type;

static PyStructSequence_Field fields[] = {
    {"function", "The qualified name."},
    {"file", "Where the function is defined, or None."},
    {"line", "Its first line, or None."},
    {"kind", "'script', 'native', 'phase' or 'region'."},
    {"calls", "None unless calls are recorded."},
    {"samples", "None unless samples are recorded."},
    {"raw_self_ns", "Wall time in the function itself, with the profiler's cost."},
    {"allocations", "None unless allocations are recorded."},
    {"allocated_bytes", "None unless allocations are recorded."},
    {0},
};

PyObject *results_make_type(void) {
    static PyStructSequence_Desc description = {"vmscope.Result",
                                                "One function's figures, over all threads.", fields,
                                                sizeof fields / sizeof *fields - 1};
    result_type = PyStructSequence_NewType(&description);
    return Py_XNewRef(result_type);
}

typedef struct {
    const vms_recording *recording;
    PyObject *list; /* NULL after an error. */
} builder;

static PyObject *text_or_none(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape")
                : Py_NewRef(Py_None);
}

static PyObject *number_if(bool available, uint64_t number) {
    return available ? PyLong_FromUnsignedLongLong(number) : Py_NewRef(Py_None);
}

static void append(void *context, const vms_result *result) {
    static const char *const kinds[] = {"script", "native", "phase", "region"};
    builder *results = context;
    if (!results->list)
        return;
    bool allocations = vms_records(results->recording, VMS_RECORD_ALLOC);
    PyObject *item = PyObject_CallFunction(
        (PyObject *)result_type, "((NNNsNNKNN))", text_or_none(result->info.name),
        text_or_none(result->info.file), number_if(result->info.line, result->info.line),
        kinds[result->info.kind],
        number_if(vms_records(results->recording, VMS_RECORD_CALLS), result->calls),
        number_if(vms_records(results->recording, VMS_RECORD_SAMPLES), result->samples),
        (unsigned long long)result->raw_self_ns, number_if(allocations, result->allocations),
        number_if(allocations, result->allocated_bytes));
    if (!item || PyList_Append(results->list, item))
        Py_CLEAR(results->list);
    Py_XDECREF(item);
}

PyObject *results_list(vms_recording *recording, bool reset) {
    builder results = {recording, PyList_New(0)};
    if (vms_results(recording, reset, append, &results) == VMS_OK || !results.list)
        return results.list;
    Py_DECREF(results.list);
    return PyErr_NoMemory();
}
