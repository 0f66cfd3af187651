/* Turns the VM's strings into C's. */
#ifndef VMSCOPE_MOAR_TEXT_H
#define VMSCOPE_MOAR_TEXT_H

#include "../common/affixes.h"
#include "session.h"

enum { TEXT_SIZE = 4096 };

/* Copies as much of `string` as fits, as UTF-8. NULL gives an empty text. Unlike the VM's encoders
 * this never throws, and leaves nothing to free. */
void text_copy(MVMThreadContext *tc, MVMString *string, char text[TEXT_SIZE]);

#endif
