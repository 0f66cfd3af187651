/* Spells HotSpot's classes and methods as Java does, and the same way in every run. */
#ifndef VMH_NAMES_H
#define VMH_NAMES_H

#include <jni.h>
#include <vmscope/vmscope.h>

#include "safe_reader.h"

enum { LONGEST_NAME = 512 };

/* Copies as much of one of the VM's Symbols as fits. */
void names_read_symbol(safe_reader *reader, uintptr_t symbol, char text[static LONGEST_NAME]);

/* "java.lang.String.length", from "java/lang/String" and "length". */
void names_spell_method(const char *class_name, const char *name,
                        char text[static 2 * LONGEST_NAME]);

/* A type as Java writes it, such as "java.lang.String" or "int[]". This alone calls into the VM, so
 * it is only for one of its callbacks. */
vms_label type_label_of_reference(jclass klass);

/* As type_label_of_reference, for a Klass pointer. */
vms_label type_label_of_class(uintptr_t klass);

#endif
