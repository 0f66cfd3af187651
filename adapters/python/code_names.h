/* The id of the function that a code object stands for. Needs codes_lock. */
#ifndef VMSCOPE_PYTHON_CODE_NAMES_H
#define VMSCOPE_PYTHON_CODE_NAMES_H

#include "line_table.h"
#include "text.h"

typedef struct {
    const PyCodeObject *code;
    const PyObject *function; /* One that ran the code. It may be gone. */
    memory_reader *read;
    char name[TEXT_SIZE], file[TEXT_SIZE]; /* As the code has them. These are changed. */
    uint32_t first_line;
    source_position body;
} code_description;

/* `library` is the folder of the standard library, or empty. */
void code_names_install(PyObject *library);

vms_fn code_names_lease(code_description *description, const vms_lessee *lessee);

/* For the lessee's renewal. */
void code_names_drop_lapsed(void);

#endif
