/* Ruby's objects in another process. Each function takes any address, and gives 0 or NULL for one
 * that is not what it expects. */
#ifndef VMSCOPE_RUBY_DUMP_VALUES_H
#define VMSCOPE_RUBY_DUMP_VALUES_H

#include "layout.h"

static inline VALUE flags_of(VALUE object) { return object % WORD ? 0 : vmd_word(object, 0); }

static inline bool has_type(VALUE object, enum ruby_value_type type) {
    return (flags_of(object) & RUBY_T_MASK) == type;
}

const char *string_of(VALUE string);
VALUE element_of(VALUE array, size_t index);

/* The C structure of an object whose rb_data_type_t has this name. */
uintptr_t data_of(VALUE object, const char *type_name);

/* Finds the table of symbols, which names of methods and classes need. */
bool values_find_symbols(void);
const char *name_of_id(ID id);

/* Such as "Thread::Mutex#" or "Kernel.", as in a profile. */
const char *prefix_of_owner(VALUE owner);

#endif
