#include "frameworks.h"

#include "attributes.h"
#include "callback.h"
#include "observed_method.h"
#include "requests.h"
#include "text.h"

static bool read_route(char route[TEXT_SIZE], PyObject *text) {
    return text && PyUnicode_Check(text) && text_read(route, text, read_directly);
}

static void open_wsgi(py_thread *thread, observed_call *call) {
    PyObject *method = item_of(call->argument, NAME("REQUEST_METHOD"));
    call->kept = method ? requests_open(thread, call->argument, method) : 0;
}

static void close_wsgi(py_thread *thread, observed_call *call) {
    requests_close(thread, call->kept);
}

/* The numbers of requests, by a weak reference to the application's coroutine. Its awaiter drops
 * that the moment it ends, and the reference is kept until then. */
static shared_map awaited_requests;

static PyObject *on_coroutine_gone(PyObject *self, PyObject *const *arguments, size_t count,
                                   PyObject *keywords) {
    (void)self, (void)keywords;
    uint64_t number = PyVectorcall_NARGS(count) == 1
                          ? shared_map_remove(&awaited_requests, (uintptr_t)arguments[0], 0)
                          : 0;
    if (number) {
        requests_close(threads_known(current_state()), number);
        Py_DECREF(arguments[0]);
    }
    Py_RETURN_NONE;
}

static void open_asgi(py_thread *thread, observed_call *call) {
    static PyObject *_Atomic callback;
    /* Only a scope of HTTP has a method. */
    PyObject *method = item_of(call->argument, NAME("method"));
    if (!method || !call->result || !PyCoro_CheckExact(call->result))
        return;
    uint64_t number = requests_open(thread, call->argument, method);
    if (number && !callback)
        callback = callback_new(on_coroutine_gone);
    PyObject *reference = number && callback ? PyWeakref_NewRef(call->result, callback) : NULL;
    if (!reference || !shared_map_put(&awaited_requests, (uintptr_t)reference, 0, number)) {
        Py_XDECREF(reference);
        requests_close(thread, number);
    }
}

static void name_django(py_thread *thread, observed_call *call) {
    SCRATCH char route[TEXT_SIZE];
    PyObject *key = attribute_of(call->argument, NAME("environ"));
    key = key ? key : attribute_of(call->argument, NAME("scope"));
    if (!read_route(route, attribute_of(call->result, NAME("route")))) {
        requests_name(thread, key, NULL);
        return;
    }
    /* The route of Django's re_path is a regular expression, whose anchors are left out of the
     * name. */
    size_t length = strlen(route);
    if (length && route[length - 1] == '$')
        route[length - 1] = '\0';
    requests_name(thread, key, route + (*route == '^'));
}

/* Flask asks for the rule itself, where other callers get its endpoint. */
static void name_flask(py_thread *thread, observed_call *call) {
    SCRATCH char route[TEXT_SIZE];
    PyObject *found = call->result;
    if (!found)
        requests_name(thread, NULL, NULL);
    else if (PyTuple_Check(found) && PyTuple_GET_SIZE(found) &&
             read_route(route, attribute_of(PyTuple_GET_ITEM(found, 0), NAME("rule"))))
        requests_name(thread, NULL, route);
}

static bool is_http(PyObject *scope) { return item_of(scope, NAME("method")) != NULL; }

static void name_starlette(py_thread *thread, observed_call *call) {
    SCRATCH char route[TEXT_SIZE];
    if (is_http(call->argument) && read_route(route, attribute_of(call->self, NAME("path"))))
        requests_name(thread, call->argument, route);
}

static void name_starlette_miss(py_thread *thread, observed_call *call) {
    if (is_http(call->argument))
        requests_name(thread, call->argument, NULL);
}

/* What is mounted may have no routes of its own, as static files do. */
static void enter_starlette_mount(py_thread *thread, observed_call *call) {
    if (!is_http(call->argument))
        return;
    PyObject *application = attribute_of(call->self, NAME("_base_app"));
    requests_add_prefix(thread, call->argument, attribute_of(call->self, NAME("path")));
    if (!attribute_of(application, NAME("router")) && !attribute_of(application, NAME("routes")))
        requests_name(thread, call->argument, "/{path}");
}

static const struct {
    const char *module, *type, *method;
    observer watching;
} methods[] = {
    {"django.core.handlers.wsgi", "WSGIHandler", "__call__", {open_wsgi, close_wsgi}},
    {"django.core.handlers.asgi", "ASGIHandler", "__call__", {NULL, open_asgi}},
    {"django.core.handlers.base", "BaseHandler", "resolve_request", {NULL, name_django}},
    {"flask.app", "Flask", "wsgi_app", {open_wsgi, close_wsgi}},
    {"werkzeug.routing.map", "MapAdapter", "match", {NULL, name_flask}},
    {"starlette.middleware.errors", "ServerErrorMiddleware", "__call__", {NULL, open_asgi}},
    {"starlette.routing", "Route", "handle", {name_starlette, NULL}},
    {"starlette.routing", "Mount", "handle", {enter_starlette_mount, NULL}},
    {"starlette.routing", "Router", "not_found", {name_starlette_miss, NULL}},
};

void frameworks_hook(PyObject *module_name, PyObject *globals) {
    for (size_t i = 0; i < Py_ARRAY_LENGTH(methods); i++)
        if (!PyUnicode_CompareWithASCIIString(module_name, methods[i].module))
            observed_method_install(PyDict_GetItemString(globals, methods[i].type),
                                    methods[i].method, &methods[i].watching);
}
