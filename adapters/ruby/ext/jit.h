/* What YJIT or ZJIT has counted. This is in C because the JIT would compile Ruby code that ran at
 * each update, and count that too. What is asked only once, at the end, is in lib/vmscope/jit.rb.
 */
#ifndef VMSCOPE_RUBY_JIT_H
#define VMSCOPE_RUBY_JIT_H

#include "vm.h"

void jit_define_methods(VALUE native);

/* The name of the JIT that is on, such as "YJIT", or "". */
const char *jit_name(void);

/* Reports what the JIT has counted since the last jit_report or jit_skip. */
void jit_report(void);

/* Drops what the JIT has counted so far, because it came before the start or in a fork's parent. */
void jit_skip(void);

#endif
