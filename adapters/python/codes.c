#include "codes.h"

#include <pthread.h>

#include "../common/arrays.h"
#include "code_names.h"
#include "session.h"

shared_map codes_cache;

static vms_map records;
static pthread_mutex_t records_lock = PTHREAD_MUTEX_INITIALIZER;
static code_record without_memory = {.fn = VMS_FN_UNKNOWN};
static char package_file[TEXT_SIZE];
static destructor original_dealloc;
static code_visitor *before_forgetting;

/* Written under the global lock, and read without it (relaxed). Where there is no such lock, the
 * references to code are counted lazily, so only the one running collection frees any. */
static uint64_t deaths;
static const PyCodeObject *dying; /* It has no references left, and is still whole. */

/* Larger than any real code object or line table, so that garbage cannot ask for all memory. */
enum { MAX_CODE_SIZE = 1 << 28 };

void codes_lock(void) { pthread_mutex_lock(&records_lock); }
void codes_unlock(void) { pthread_mutex_unlock(&records_lock); }

static bool renew_record(void *unused, vms_map_entry *entry) {
    (void)unused;
    vms_fn_renew(((const code_record *)entry->value)->fn);
    return true;
}

static void renew_names(void *unused) {
    codes_lock();
    vms_map_visit(&records, renew_record, unused);
    code_names_drop_lapsed();
    codes_unlock();
}

static const vms_lessee lessee = {.renew_all = renew_names};

static code_role role_of(const char *file) {
    return !strcmp(file, package_file)    ? ROLE_OWN
           : !strcmp(file, HOOKED_FILE)   ? ROLE_HOOKED
           : !strcmp(file, UNHOOKED_FILE) ? ROLE_UNHOOKED
                                          : ROLE_PROGRAM;
}

static bool read_lines(code_record *record, const PyCodeObject *header, memory_reader *read,
                       source_position *body) {
    const PyBytesObject *bytes = (const PyBytesObject *)header->co_linetable;
    size_t size;
    if (!read(&size, &bytes->ob_base.ob_size, sizeof size) || size > MAX_CODE_SIZE)
        return false;
    uint8_t *table = malloc(size + 1);
    bool was_read = table && read(table, bytes->ob_sval, size);
    if (was_read) {
        line_table_expand(table, size, header->co_firstlineno, record->lines, record->length);
        *body = line_table_start(table, size, header->co_firstlineno);
    }
    free(table);
    return was_read;
}

/* `header` is `code`, or a copy of its start. Needs codes_lock, which also guards the buffers: the
 * program's threads can have very small stacks. */
static code_record *add_record(const PyCodeObject *code, const PyCodeObject *header,
                               const PyObject *function, memory_reader *read) {
    static code_description description;
    size_t length = header->ob_base.ob_size;
    if (length > MAX_CODE_SIZE || !text_read(description.name, header->co_qualname, read) ||
        !text_read(description.file, header->co_filename, read))
        return NULL;
    code_record *record = malloc(sizeof *record + length * sizeof *record->lines);
    if (!record)
        return NULL;
    *record = (code_record){.role = role_of(description.file), .length = length};
    /* The calibration loops claim that they begin at their end, to stay out of the program's sight.
     */
    if (record->role < ROLE_HOOKED)
        record->first_resume = header->_co_firsttraceable;
    if (!read_lines(record, header, read, &description.body) ||
        !vms_map_put(&records, (uintptr_t)code, 0, (uintptr_t)record)) {
        free(record);
        return NULL;
    }
    description.code = code;
    description.function = function;
    description.read = read;
    description.first_line = header->co_firstlineno;
    record->fn = code_names_lease(&description, &lessee);
    return record;
}

/* The frames that the interpreter makes for itself never begin, and have no function. */
static const PyObject *code_owner(const py_frame *frame) {
    const PyCodeObject *code = frame_code(frame);
    return code->_co_firsttraceable < Py_SIZE(code) ? frame_function(frame) : NULL;
}

static code_record *add_to_cache(const PyCodeObject *code, const PyObject *function) {
    int saved_errno = errno;
    codes_lock();
    code_record *record = (code_record *)vms_map_get(&records, (uintptr_t)code, 0);
    if (!record)
        record = add_record(code, code, function, read_directly);
    codes_unlock();
    if (record)
        shared_map_put(&codes_cache, (uintptr_t)code, 0, (uintptr_t)record);
    errno = saved_errno;
    return record ? record : &without_memory;
}

code_record *codes_add(const py_frame *frame) {
    return add_to_cache(frame_code(frame), code_owner(frame));
}

code_record *codes_of_function(PyObject *function) {
    return add_to_cache((const PyCodeObject *)PyFunction_GET_CODE(function), function);
}

uint64_t codes_deaths(void) { return __atomic_load_n(&deaths, __ATOMIC_RELAXED); }

bool codes_read_header(PyCodeObject *header, const PyCodeObject *code) {
    return vms_read(header, code, offsetof(PyCodeObject, co_code_adaptive)) &&
           header->ob_base.ob_base.ob_type == &PyCode_Type &&
           (object_seems_alive(&header->ob_base.ob_base) ||
            code == __atomic_load_n(&dying, __ATOMIC_RELAXED));
}

code_record *codes_of_sampled(const PyCodeObject *code, const PyObject *function) {
    if (!code)
        return NULL;
    code_record *record = (code_record *)vms_map_get(&records, (uintptr_t)code, 0);
    PyCodeObject header;
    if (!record && codes_read_header(&header, code))
        record = add_record(code, &header, function, vms_read);
    return record;
}

static void forget(PyCodeObject *code) {
    __atomic_store_n(&dying, code, __ATOMIC_RELAXED);
    if (session.features)
        vms_samples_name(session.recording);
    __atomic_store_n(&dying, NULL, __ATOMIC_RELAXED);
    __atomic_fetch_add(&deaths, 1, __ATOMIC_RELAXED);
    shared_map_remove(&codes_cache, (uintptr_t)code, 0);
    codes_lock();
    code_record *record = (code_record *)vms_map_remove(&records, (uintptr_t)code, 0);
    codes_unlock();
    if (!record)
        return;
    before_forgetting(code, record);
    free(record);
}

static void code_dealloc(PyObject *code) {
    if (in_main_interpreter(current_state()))
        forget((PyCodeObject *)code);
    original_dealloc(code);
}

void codes_install(PyObject *own_file, PyObject *library, code_visitor *on_death) {
    if (original_dealloc)
        return;
    text_read(package_file, own_file, read_directly);
    code_names_install(library);
    before_forgetting = on_death;
    original_dealloc = PyCode_Type.tp_dealloc;
    PyCode_Type.tp_dealloc = code_dealloc;
}

typedef struct {
    vms_map_entry *entries;
    size_t count, capacity;
} entry_list;

static bool list_entry(void *context, vms_map_entry *entry) {
    entry_list *list = context;
    if (GROW(list->entries, list->capacity, list->count + 1))
        list->entries[list->count++] = *entry;
    return true;
}

/* The recorder may name samples inside `visit`, which takes the lock. */
void codes_visit(code_visitor *visit) {
    entry_list list = {0};
    codes_lock();
    vms_map_visit(&records, list_entry, &list);
    codes_unlock();
    for (size_t i = 0; i < list.count; i++)
        visit((PyCodeObject *)list.entries[i].key, (code_record *)list.entries[i].value);
    free(list.entries);
}
