/* Names for HotSpot's methods, classes and tiers. Nothing here calls into the VM, so any thread may
 * use it, and a pointer that has gone stale does no harm. Not for signal handlers. */
#ifndef VMH_METHODS_H
#define VMH_METHODS_H

#include <jni.h>
#include <vmscope/vmscope.h>

typedef struct method_place {
    vms_fn fn;     /* VMS_FN_UNKNOWN if the pointer made no sense. */
    uint32_t line; /* 0 if the class has no table of lines. */
    bool is_native;
    bool is_hidden; /* Glue for lambdas and method handles, which Java's stack traces omit too. */
    bool has_position; /* The position was inside the method. */
} method_place;

/* For a Method pointer and the index of a bytecode. A negative index gives the first line. */
method_place method_at(uintptr_t method, int32_t index);

/* The same, but faster, for a method that cannot be freed meanwhile. A stale pointer may crash. */
method_place live_method_at(uintptr_t method, int32_t index);

/* As method_at, for the address of a bytecode. */
method_place method_at_address(uintptr_t method, uintptr_t bytecode);

/* The Method pointer, or 0. */
uintptr_t method_of_id(jmethodID id);

/* A type as Java writes it, from the VM's name or signature for it: "java/lang/String", "[I". */
vms_label type_label(const char *name);

/* The same for a class reference, in a callback of the VM. This one does call into the VM. */
vms_label type_label_of_reference(jclass klass);

/* The same for a Klass pointer. */
vms_label type_label_of_class(uintptr_t klass);

/* For one of HotSpot's levels of compilation: 0 is the interpreter, 1 to 3 are C1, and 4 is C2. */
vms_tier tier_of_level(int level, bool is_inlined);

/* Call these when a recording starts in a live VM, and before it stops. */
void methods_start(void);
void methods_stop(void);

/* A number that changes whenever what was learnt from the address of a method may be out of date.
 */
uint64_t methods_epoch(void);

#endif
