/* What the adapter knows about each code object. A record goes when its code object does. */
#ifndef VMSCOPE_PYTHON_CODES_H
#define VMSCOPE_PYTHON_CODES_H

#include "shared_map.h"

typedef enum {
    ROLE_PROGRAM,
    ROLE_OWN,     /* The vmscope package, which profiles leave out. */
    ROLE_HOOKED,  /* The calibration loops that run with the hooks, */
    ROLE_UNHOOKED /* and their copies that run without. */
} code_role;

#define HOOKED_FILE "<vmscope calibration>"
#define UNHOOKED_FILE "<vmscope calibration, unhooked>"

typedef struct {
    vms_fn fn;
    code_role role;
    uint32_t length;       /* In code units. */
    uint32_t first_resume; /* Until this instruction, a frame is still being set up. */
    uint32_t ticks;   /* How many samples have had it as their innermost frame. Under codes_lock. */
    int sampled_copy; /* Of the bytecode, at the last of those times. */
    uint32_t argument_count;    /* Of `arguments`. */
    uint16_t calls_until_check; /* For a new class, once it has been observed enough. */
    bool observed_enough;
    vms_site **arguments; /* Under the global lock; NULL until `types` observes a call. */
    uint32_t lines[];
} code_record;

typedef void code_visitor(PyCodeObject *code, code_record *record);

/* Must come before any look-up. `own_file` is the source file of the vmscope package, and
 * `library` the folder of the standard library, or empty. `on_death` is given each recorded code
 * object just before Python frees it. */
void codes_install(PyObject *own_file, PyObject *library, code_visitor *on_death);

/* Records by code object, for threads that hold the global lock. */
MODULE_WIDE shared_map codes_cache;

code_record *codes_add(const py_frame *frame);

/* Needs the global lock. Never fails, and never allocates in the interpreter. */
static inline code_record *codes_of(const py_frame *frame) {
    code_record *record =
        (code_record *)shared_map_get(&codes_cache, (uintptr_t)frame_code(frame), 0);
    return VMS_LIKELY(record) ? record : codes_add(frame);
}

/* As codes_of, for the code of a Python function. */
code_record *codes_of_function(PyObject *function);

/* While this lock is held, no code object can finish dying. */
void codes_lock(void);
void codes_unlock(void);

/* The record of what may be a code object, or NULL. Needs codes_lock, and not the global lock. */
code_record *codes_of_sampled(const PyCodeObject *code, const PyObject *function);

/* Copies the start of what may be a live code object. This and codes_deaths are safe in signal
 * handlers. */
bool codes_read_header(PyCodeObject *header, const PyCodeObject *code);

/* How many code objects have died. While it stays the same, an address means the same code. */
uint64_t codes_deaths(void);

/* Needs the world stopped. `visit` must not free code. */
void codes_visit(code_visitor *visit);

static inline uint32_t code_line(const code_record *record, ptrdiff_t position) {
    return (size_t)position < record->length ? record->lines[position] : 0;
}

/* False while a frame is being set up, when neither tracebacks nor hooks know of it. */
static inline bool code_has_begun(const code_record *record, ptrdiff_t position) {
    return position >= (ptrdiff_t)record->first_resume;
}

#endif
