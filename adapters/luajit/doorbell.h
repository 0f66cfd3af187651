/* Gets a state's own thread to call vmj_arrive, once.
 *
 * Setting a hook from another thread would race with the compiler for the table of instructions. So
 * another thread changes only the one instruction that all C functions start with, to the form that
 * calls a wrapper. A hook is for code that calls none, and is set when a sample interrupts it. */
#ifndef VMJ_DOORBELL_H
#define VMJ_DOORBELL_H

#include "layout.h"

/* For any thread. Nothing is done if the host wraps C functions itself. */
void vmj_doorbell_ring(vmj_global *global);

/* For a signal handler that has interrupted the state in the interpreter or in compiled code. */
void vmj_doorbell_interrupt(vmj_global *global);

/* For the state's thread. Undoes vmj_doorbell_ring and vmj_doorbell_interrupt. */
void vmj_doorbell_answer(lua_State *L);

#endif
