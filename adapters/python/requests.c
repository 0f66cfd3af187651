#include "requests.h"

#include "../common/maps.h"
#include "newest.h"
#include "session.h"
#include "tasks.h"
#include "text.h"

typedef struct {
    uint64_t start_ns;
    uint64_t outer; /* The request that its opener was working on, or 0. */
    const PyObject *key;
    const PyObject *task; /* The object of the task that opened it, or NULL. */
    vms_fn region;        /* 0 until it is named. */
    const char *method;
    char prefix[200];
} request;

static vms_map by_number, by_key;
static uint64_t last_number;
/* Guards the variables above, and every request: a job on another thread may name one. */
static brief_lock lock;

static request *numbered(uint64_t number) {
    return number ? (request *)vms_map_get(&by_number, number, 0) : NULL;
}

static request *with_key(const PyObject *key) {
    return key ? (request *)vms_map_get(&by_key, (uintptr_t)key, 0) : NULL;
}

/* Middleware may copy the scope, or pass the request to a task that no known task has made. */
static request *find_unnamed(py_thread *thread, const PyObject *key) {
    request *found = with_key(key);
    found = found ? found : numbered(*tasks_request(thread));
    return found && !found->region ? found : NULL;
}

/* A client can send any word, and each would be one more name. */
static const char *known_method(PyObject *method) {
    static const char *const methods[] = {"GET",   "POST", "PUT",     "DELETE",
                                          "PATCH", "HEAD", "OPTIONS", "TRACE"};
    for (size_t i = 0; method && PyUnicode_Check(method) && i < Py_ARRAY_LENGTH(methods); i++)
        if (!PyUnicode_CompareWithASCIIString(method, methods[i]))
            return methods[i];
    return "OTHER";
}

static uint64_t open_request(py_thread *thread, const PyObject *key, PyObject *method) {
    if (with_key(key) || find_unnamed(thread, NULL))
        return 0;
    request *opened = malloc(sizeof *opened);
    uint64_t number = ++last_number;
    if (!opened || !vms_map_put(&by_number, number, 0, (uintptr_t)opened)) {
        vms_loss(thread->recording, "requests, for lack of memory", 1);
        free(opened);
        return 0;
    }
    *opened = (request){.start_ns = vms_now_ns(),
                        .outer = *tasks_request(thread),
                        .key = key,
                        .task = thread->task ? thread->task->object : NULL,
                        .method = known_method(method)};
    vms_map_put(&by_key, (uintptr_t)key, 0, (uintptr_t)opened);
    return *tasks_request(thread) = number;
}

uint64_t requests_open(py_thread *thread, const PyObject *key, PyObject *method) {
    brief_lock_take(&lock);
    uint64_t number = open_request(thread, key, method);
    brief_lock_drop(&lock);
    return number;
}

void requests_add_prefix(py_thread *thread, const PyObject *key, PyObject *prefix) {
    SCRATCH char text[TEXT_SIZE];
    brief_lock_take(&lock);
    request *found = find_unnamed(thread, key);
    if (found && prefix && text_read(text, prefix, read_directly)) {
        size_t length = strlen(found->prefix);
        PyOS_snprintf(found->prefix + length, sizeof found->prefix - length, "%s", text);
    }
    brief_lock_drop(&lock);
}

static void begin_region(py_thread *thread, request *named, const char *route) {
    SCRATCH char name[TEXT_SIZE];
    const char *path = *named->prefix ? named->prefix : route;
    if (route)
        PyOS_snprintf(name, sizeof name, "%s %s%s%s", named->method, *path == '/' ? "" : "/",
                      named->prefix, route);
    else
        PyOS_snprintf(name, sizeof name, "%s (no route)", named->method);
    const py_task *owner = named->task ? tasks_find(named->task) : NULL;
    named->region = vms_fn_intern(VMS_KIND_REGION, name, NULL, 0);
    session_enters_region();
    newest_report();
    vms_request_begin(thread->own, owner ? owner->own : NULL, named->region, named->start_ns);
}

void requests_name(py_thread *thread, const PyObject *key, const char *route) {
    brief_lock_take(&lock);
    request *found = find_unnamed(thread, key);
    if (found)
        begin_region(thread, found, route);
    brief_lock_drop(&lock);
}

static void close_request(py_thread *thread, uint64_t number) {
    request *closed = number ? (request *)vms_map_remove(&by_number, number, 0) : NULL;
    if (!closed)
        return;
    vms_map_remove(&by_key, (uintptr_t)closed->key, 0);
    /* The collector can close the coroutine of a lost request in the middle of any other. */
    if (thread && *tasks_request(thread) == number) {
        if (!closed->region)
            begin_region(thread, closed, NULL);
        newest_report();
        vms_span_end(thread->own, closed->region);
        *tasks_request(thread) = closed->outer;
    }
    free(closed);
}

void requests_close(py_thread *thread, uint64_t number) {
    brief_lock_take(&lock);
    close_request(thread, number);
    brief_lock_drop(&lock);
}

void requests_close_with_task(py_thread *thread) {
    if (!thread->task->request)
        return;
    brief_lock_take(&lock);
    const request *open = numbered(thread->task->request);
    if (open && open->task == thread->task->object)
        close_request(thread, thread->task->request);
    brief_lock_drop(&lock);
}

void requests_forget_all(void) {
    map_free_all(&by_number);
    vms_map_clear(&by_key);
}
