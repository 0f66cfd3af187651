#include "codes.h"

#include <pthread.h>

#include "arguments.h"
#include "line_table.h"
#include "session.h"
#include "specialisation.h"
#include "text.h"

vms_map codes_cache;

static vms_map records;
static pthread_mutex_t records_lock = PTHREAD_MUTEX_INITIALIZER;
static code_record without_memory = {.fn = VMS_FN_UNKNOWN};
static char package_file[TEXT_SIZE], standard_library[TEXT_SIZE];
static destructor original_dealloc;

/* Larger than any real code object or line table, so that garbage cannot ask for all memory. */
enum { MAX_CODE_SIZE = 1 << 28 };

void codes_lock(void) { pthread_mutex_lock(&records_lock); }
void codes_unlock(void) { pthread_mutex_unlock(&records_lock); }

static code_role role_of(const char *file) {
    return !strcmp(file, package_file)    ? ROLE_OWN
           : !strcmp(file, HOOKED_FILE)   ? ROLE_HOOKED
           : !strcmp(file, UNHOOKED_FILE) ? ROLE_UNHOOKED
                                          : ROLE_PROGRAM;
}

/* Modules that are built into the executable go by names such as "<frozen importlib.util>". Their
 * source is in the standard library all the same. */
static void locate_frozen(char file[TEXT_SIZE]) {
    char module[128];
    if (!*standard_library || sscanf(file, "<frozen %127[^>]>", module) != 1)
        return;
    for (char *dot; (dot = strchr(module, '.'));)
        *dot = '/';
    snprintf(file, TEXT_SIZE, "%.3900s/%s.py", standard_library, module);
}

static bool read_lines(code_record *record, const PyCodeObject *header, memory_reader *read) {
    const PyBytesObject *bytes = (const PyBytesObject *)header->co_linetable;
    size_t size;
    if (!read(&size, &bytes->ob_base.ob_size, sizeof size) || size > MAX_CODE_SIZE)
        return false;
    uint8_t *table = malloc(size + 1);
    bool was_read = table && read(table, bytes->ob_sval, size);
    if (was_read)
        line_table_expand(table, size, header->co_firstlineno, record->lines, record->length);
    free(table);
    return was_read;
}

/* `header` is `code`, or a copy of its start. Needs codes_lock, which also guards the buffers: the
 * program's threads can have very small stacks. */
static code_record *add_record(const PyCodeObject *code, const PyCodeObject *header,
                               memory_reader *read) {
    static char name[TEXT_SIZE], file[TEXT_SIZE];
    size_t length = header->ob_base.ob_size;
    if (length > MAX_CODE_SIZE || !text_read(name, header->co_qualname, read) ||
        !text_read(file, header->co_filename, read))
        return NULL;
    code_record *record = malloc(sizeof *record + length * sizeof *record->lines);
    if (!record)
        return NULL;
    *record = (code_record){
        .role = role_of(file), .length = length, .first_resume = header->_co_firsttraceable};
    if (!read_lines(record, header, read) ||
        !vms_map_put(&records, (uintptr_t)code, 0, (uintptr_t)record)) {
        free(record);
        return NULL;
    }
    locate_frozen(file);
    record->fn = vms_fn_intern(VMS_KIND_SCRIPT, name, file, header->co_firstlineno);
    return record;
}

code_record *codes_add(PyCodeObject *code) {
    int saved_errno = errno;
    codes_lock();
    code_record *record = (code_record *)vms_map_get(&records, (uintptr_t)code, 0);
    if (!record)
        record = add_record(code, code, read_directly);
    codes_unlock();
    if (record)
        vms_map_put(&codes_cache, (uintptr_t)code, 0, (uintptr_t)record);
    errno = saved_errno;
    return record ? record : &without_memory;
}

/* A freed block keeps its type, but its reference count is 0 or has become a link in a free list.
 * Bits 32 to 47 are clear in every real count, and not in such an address. */
static bool is_live_code(const PyCodeObject *header) {
    uint64_t count;
    memcpy(&count, header, sizeof count);
    return header->ob_base.ob_base.ob_type == &PyCode_Type && (uint32_t)count != 0 &&
           (uint16_t)(count >> 32) == 0;
}

code_record *codes_peek(const PyCodeObject *code) {
    if (!code)
        return NULL;
    code_record *record = (code_record *)vms_map_get(&records, (uintptr_t)code, 0);
    PyCodeObject header;
    if (!record && peek(&header, code, offsetof(PyCodeObject, co_code_adaptive)) &&
        is_live_code(&header))
        record = add_record(code, &header, peek);
    return record;
}

static void forget(PyCodeObject *code) {
    vms_map_remove(&codes_cache, (uintptr_t)code, 0);
    codes_lock();
    code_record *record = (code_record *)vms_map_remove(&records, (uintptr_t)code, 0);
    codes_unlock();
    if (!record)
        return;
    specialisation_report(code, record);
    arguments_release(record);
    free(record);
}

static void code_dealloc(PyObject *code) {
    if (in_main_interpreter(current_state()))
        forget((PyCodeObject *)code);
    original_dealloc(code);
}

void codes_install(PyObject *own_file, PyObject *library) {
    if (original_dealloc)
        return;
    text_read(package_file, own_file, read_directly);
    text_read(standard_library, library, read_directly);
    original_dealloc = PyCode_Type.tp_dealloc;
    PyCode_Type.tp_dealloc = code_dealloc;
}

typedef struct {
    void (*visit)(PyCodeObject *code, code_record *record);
} visitor;

static bool visit_entry(void *context, vms_map_entry *entry) {
    ((visitor *)context)->visit((PyCodeObject *)entry->key, (code_record *)entry->value);
    return true;
}

void codes_visit(void (*visit)(PyCodeObject *code, code_record *record)) {
    codes_lock();
    vms_map_visit(&records, visit_entry, &(visitor){visit});
    codes_unlock();
}
