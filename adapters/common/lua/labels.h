/* Names for functions that are handed to a host or a test framework under a name of the user's. */
#ifndef VML_LABELS_H
#define VML_LABELS_H

#include "lexer.h"

/* For an anonymous function among the arguments of `callee`, which begin with `first`. The result
 * is from malloc, or NULL. */
char *vml_label_argument(const char *callee, size_t length, vml_token first);

#endif
