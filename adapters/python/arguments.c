#include "arguments.h"

#include "classes.h"
#include "session.h"

static int named_count(const PyCodeObject *code) {
    return code->co_argcount + code->co_kwonlyargcount;
}

/* A parameter that a closure captures has been put in a cell by the time that the frame starts. */
static PyObject *argument_at(const py_frame *frame, int index) {
    const char is_cell = 0x40;
    PyObject *value = frame_local(frame, index);
    bool in_cell = PyBytes_AS_STRING(frame_code(frame)->co_localspluskinds)[index] & is_cell;
    return value && in_cell && PyCell_Check(value) ? PyCell_GET(value) : value;
}

static void add_sites(code_record *record, const PyCodeObject *code) {
    static char name[TEXT_SIZE];
    uint32_t limit = vms_setting_of(session.recording, VMS_SETTING_TYPE_LIMIT);
    record->arguments = calloc(named_count(code), sizeof *record->arguments);
    record->argument_count = record->arguments ? named_count(code) : 0;
    for (uint32_t i = 0; i < record->argument_count; i++)
        /* A name with a dot is the iterator that the compiler passes to a comprehension. */
        if (text_read(name, PyTuple_GET_ITEM(code->co_localsplusnames, i), read_directly) &&
            *name != '.')
            record->arguments[i] =
                vms_site_new(record->fn, code->co_firstlineno, vms_label_intern(name), limit);
}

bool arguments_observe(code_record *record, const py_frame *frame) {
    if (record->observed_enough || record->fn == VMS_FN_UNKNOWN || !named_count(frame_code(frame)))
        return false;
    if (vms_is_paused(session.recording))
        return true;
    if (!record->arguments)
        add_sites(record, frame_code(frame));
    bool wants_more = false;
    for (uint32_t i = 0; i < record->argument_count; i++) {
        PyObject *value = argument_at(frame, (int)i);
        if (value)
            wants_more |= vms_observe(record->arguments[i], classes_observation(Py_TYPE(value)));
    }
    record->observed_enough = !wants_more;
    return wants_more;
}

void arguments_release(code_record *record) {
    for (uint32_t i = 0; i < record->argument_count; i++)
        vms_site_free(record->arguments[i]);
    free(record->arguments);
    record->arguments = NULL;
    record->argument_count = 0;
    record->observed_enough = false;
}

uint32_t arguments_count(const py_frame *frame) {
    const PyCodeObject *code = frame_code(frame);
    int next = named_count(code);
    Py_ssize_t count = next;
    PyObject *rest = code->co_flags & CO_VARARGS ? argument_at(frame, next++) : NULL;
    if (rest && PyTuple_Check(rest))
        count += PyTuple_GET_SIZE(rest);
    PyObject *keywords = code->co_flags & CO_VARKEYWORDS ? argument_at(frame, next) : NULL;
    if (keywords && PyDict_Check(keywords))
        count += PyDict_GET_SIZE(keywords);
    return count;
}
