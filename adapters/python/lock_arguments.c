#include "lock_arguments.h"

static bool timeout_allows_wait(PyObject *timeout) {
    const double longest = 1e9;
    double seconds =
        PyFloat_CheckExact(timeout) || PyLong_CheckExact(timeout) ? PyFloat_AsDouble(timeout) : 0;
    return !PyErr_Occurred() && (seconds == -1 || (seconds > 0 && seconds < longest));
}

#if PYTHON_FROM(15)
static bool parse(LOCK_PARAMETERS, PyObject **blocking, PyObject **timeout) {
    PyObject *given[2] = {count > 0 ? arguments[0] : NULL, count > 1 ? arguments[1] : NULL};
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        bool is_timeout = PyUnicode_EqualToUTF8(PyTuple_GET_ITEM(keywords, i), "timeout");
        if (given[is_timeout] ||
            !(is_timeout || PyUnicode_EqualToUTF8(PyTuple_GET_ITEM(keywords, i), "blocking")))
            return false;
        given[is_timeout] = arguments[count + i];
    }
    *blocking = given[0] ? given[0] : *blocking;
    *timeout = given[1];
    return count <= 2;
}
#else
static bool parse(LOCK_PARAMETERS, PyObject **blocking, PyObject **timeout) {
    static char *parameters[] = {"blocking", "timeout", NULL};
    return (!keywords && !PyTuple_GET_SIZE(arguments)) ||
           PyArg_ParseTupleAndKeywords(arguments, keywords, "|OO", parameters, blocking, timeout);
}
#endif

bool lock_arguments_allow_wait(LOCK_PARAMETERS) {
    PyObject *blocking = Py_True, *timeout = NULL;
    bool waits =
        parse(LOCK_ARGUMENTS, &blocking, &timeout) &&
        (blocking == Py_True || (PyLong_CheckExact(blocking) && PyLong_AsLong(blocking) == 1)) &&
        (!timeout || timeout_allows_wait(timeout));
    if (!waits)
        PyErr_Clear();
    return waits;
}
