/* Replaces a core method with a C function of the same name, for things that have no event. The
 * replacement stays for the life of the process, and must work in any Ractor. */
#ifndef VMSCOPE_RUBY_WRAP_H
#define VMSCOPE_RUBY_WRAP_H

#include "vm.h"

typedef VALUE (*wrap_variadic)(int count, const VALUE *arguments, VALUE self);
typedef VALUE (*wrap_nullary)(VALUE self);
typedef VALUE (*wrap_unary)(VALUE self, VALUE argument);

/* A method's C function, by its arity. */
typedef union wrap_function {
    wrap_variadic variadic;
    wrap_nullary nullary;
    wrap_unary unary;
} wrap_function;

/* The C function of a method, or NULL if it has another arity or is not written in C. Calling it
 * directly adds no frame, event or check for interrupts, and no subclass can override it. */
wrap_function wrap_function_of(VALUE klass, const char *name, int arity);

/* Replaces a method that is written in C, and sets `original` to its function. Does nothing if the
 * method has another function than an `original` that is set already, as after an earlier call. */
void wrap(VALUE klass, const char *name, int arity, wrap_function replacement,
          wrap_function *original);

/* Replaces a core method that may be written in Ruby, unless the program has redefined it. */
void wrap_replace(VALUE klass, const char *name, int arity, wrap_function replacement);

/* For a method that is written in Ruby and must still be called: gives the name of a private alias
 * of it. A second call changes nothing. */
ID wrap_with_alias(VALUE klass, const char *name, wrap_variadic replacement);

bool wrap_is_alias(ID method);

/* Calls an alias with the running method's block and keywords. It has no call event, since the
 * replacement has had one. */
VALUE wrap_call_alias(ID alias, int count, const VALUE *arguments, VALUE self);

#endif
