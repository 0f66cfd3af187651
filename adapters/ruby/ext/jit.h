/* The C half of the JIT's statistics. VMScope::JIT reads them, and reports through these. */
#ifndef VMSCOPE_RUBY_JIT_H
#define VMSCOPE_RUBY_JIT_H

#include "vm.h"

void jit_define_methods(VALUE native);

#endif
