/* Finds the interpreter's frame and instruction from the registers of an interrupted thread. The
 * interpreter stores neither in memory until it must. Safe in signal handlers. */
#ifndef VMJ_REGISTERS_H
#define VMJ_REGISTERS_H

#include "stack.h"

/* False on a processor whose registers this does not know. */
bool vmj_registers_are_known(void);

/* Whether the interrupted thread is the one inside `coroutine`. A host may run a state on another
 * thread than the one that is sampled. `registers` is a ucontext_t. */
bool vmj_registers_run(const void *registers, const vmj_coroutine *coroutine);

/* Whether it was interrupted in the interpreter itself, and not in C code that this has called. */
bool vmj_registers_interpret(const void *registers, const vmj_coroutine *coroutine);

/* Where `coroutine` stands, unless compiled code is running. */
vmj_position vmj_registers_position(const void *registers, const vmj_coroutine *coroutine);

#endif
