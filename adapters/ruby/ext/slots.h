/* What a slot of Ruby's heap holds. */
#ifndef VMSCOPE_RUBY_SLOTS_H
#define VMSCOPE_RUBY_SLOTS_H

#include "session.h"

void slots_start(void);

/* False for a slot that is empty. */
static inline bool slot_holds_object(VALUE slot) {
    int type = RB_BUILTIN_TYPE(slot);
    return type != RUBY_T_NONE && type != RUBY_T_ZOMBIE && type != RUBY_T_MOVED;
}

/* The class to show for an object. It works from the object's birth on. */
vms_label slot_type(VALUE object);

#endif
