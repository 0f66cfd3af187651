/* Names for methods, blocks and classes, as Ruby's own backtraces spell them. No Ruby object is
 * allocated, so all of this works inside the allocator's and the collector's hooks. Each result
 * lasts until the next call. */
#ifndef VMSCOPE_RUBY_NAMES_H
#define VMSCOPE_RUBY_NAMES_H

#include "vm.h"

/* "Foo::Bar", "#<Class>" if anonymous, and "#<Class:Foo>" for the singleton class of Foo. */
const char *names_of_class(VALUE klass);

/* "Foo#bar" or "Foo.bar". `name` is a String, or else the name is unknown. */
const char *names_of_method(VALUE owner, VALUE name);

/* The label of a block or a body, such as "block in Foo#bar". `method` may be 0. */
const char *names_of_code(VALUE iseq, VALUE method, bool evaluated);

#endif
