/* What the adaptive interpreter made of each hot function. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_SPECIALISATION_H
#define VMSCOPE_PYTHON_SPECIALISATION_H

#include "codes.h"

void specialisation_install(void);

/* Reports the instructions of `code` if it is hot. For when it dies, or the recording ends. */
void specialisation_report(PyCodeObject *code, code_record *record);

#endif
