/* Turns the steps of a deoptimisation into an event. All are listeners: see event_log.h.
 *
 *     (trap) -> packing -> unpacking
 *
 * Compiled code traps when one of its own guesses fails. A frame is packed with no trap when the
 * VM has thrown its code away. */
#ifndef VMH_DEOPTS_H
#define VMH_DEOPTS_H

#include <stdint.h>

/* `reason` and `action` are the VM's names, such as "unstable_if" and "reinterpret". */
void deopts_on_trap(uintptr_t pc, const char *reason, const char *action);
void deopts_on_packing(uintptr_t pc);
void deopts_on_unpacking(void);

#endif
