/* Replaces a core method with a C function of the same name, for things that have no event. The
 * replacement stays for the life of the process, and must work in any Ractor. */
#ifndef VMSCOPE_RUBY_WRAP_H
#define VMSCOPE_RUBY_WRAP_H

#include "vm.h"

typedef VALUE (*wrap_method)(int count, VALUE *arguments, VALUE self);

/* Gives the name of a private alias of the original. A second call changes nothing. */
ID wrap(VALUE klass, const char *name, wrap_method replacement);

bool wrap_is_original(ID method);

/* Calls an original with the running method's block and keywords. It has no call event, since the
 * replacement has had one. */
VALUE wrap_call(ID original, int count, const VALUE *arguments, VALUE self);

#endif
