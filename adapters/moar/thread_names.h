/* Finds the name that a Raku program has given a thread. */
#ifndef VMSCOPE_MOAR_THREAD_NAMES_H
#define VMSCOPE_MOAR_THREAD_NAMES_H

#include "text.h"

/* The name of the Raku Thread whose first routine is `entry`, or an empty text. */
void thread_name_of(MVMThreadContext *tc, const MVMCode *entry, char name[TEXT_SIZE]);

#endif
