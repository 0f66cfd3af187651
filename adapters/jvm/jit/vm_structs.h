/* The tables in which HotSpot describes its own layout to debuggers. Each look-up is a linear
 * search, so keep the answers. */
#ifndef VMH_VM_STRUCTS_H
#define VMH_VM_STRUCTS_H

#include <jni.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Finds the tables in the library that implements `vm`; false if it is not HotSpot. Call it before
 * the others, which any thread may then call. Calling it again is harmless. */
bool vm_structs_open(JavaVM *vm);

/* A symbol that the VM's library exports, or NULL. */
void *vm_export(const char *name);

/* The offset of a field that `type` itself declares, or -1. */
ptrdiff_t vm_field_offset(const char *type, const char *field);

/* The address of a static field, or NULL. */
void *vm_static_address(const char *type, const char *field);

/* 0 for a type that is not listed. */
size_t vm_type_size(const char *type);

/* An int or long constant, such as "Deoptimization::Reason_LIMIT"; `fallback` if there is none. */
int64_t vm_constant(const char *name, int64_t fallback);

/* The address of the value of a -XX flag, such as "TypeProfileWidth", or NULL. The caller must know
 * its type, which can differ between versions. */
void *vm_flag_address(const char *name);

#endif
