#ifndef VMSCOPE_SYMBOLS_DEMANGLE_H
#define VMSCOPE_SYMBOLS_DEMANGLE_H

/* A symbol of C, C++, Rust or Cython as its source would name it, with no parameters; for g_free.
 */
char *demangle_symbol(const char *symbol);

#endif
