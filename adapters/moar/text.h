#ifndef VMSCOPE_MOAR_TEXT_H
#define VMSCOPE_MOAR_TEXT_H

#include "session.h"

enum { TEXT_SIZE = 4096 };

/* Copies as much of `string` as fits, as UTF-8. NULL gives an empty text. Unlike the VM's encoders
 * this never throws, and leaves nothing to free. */
void text_copy(MVMThreadContext *tc, MVMString *string, char text[TEXT_SIZE]);

bool text_ends_with(const char *text, const char *ending);

#endif
