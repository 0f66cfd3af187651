/* Ids, lines and tiers for HotSpot's methods. Nothing here calls into the VM, so any thread may use
 * it, and a pointer that has gone stale does no harm. Not for signal handlers. */
#ifndef VMH_METHODS_H
#define VMH_METHODS_H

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

/* As method_at, but faster, for a method that cannot be freed meanwhile. A stale pointer may crash.
 */
method_place live_method_at(uintptr_t method, int32_t index);

/* As method_at, for the address of a bytecode. */
method_place method_at_address(uintptr_t method, uintptr_t bytecode);

/* For one of HotSpot's levels of compilation: 0 is the interpreter, 1 to 3 are C1, and 4 is C2. */
vms_tier tier_of_level(int level, bool is_inlined);

/* Call these when a recording starts in a live VM, and before it stops. */
void methods_start(void);
void methods_stop(void);

/* A number that changes whenever what was learnt from a method's address may be out of date. */
uint64_t methods_epoch(void);

#endif
