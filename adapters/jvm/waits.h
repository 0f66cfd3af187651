/* What a Java thread waits for. The VM knows only of monitors: every other wait is a park or a
 * system call, and the functions on the stack tell why. */
#ifndef VMH_WAITS_H
#define VMH_WAITS_H

#include <vmscope/vmscope.h>

/* True for sleep, wait and park. In any other function it is the VM that holds a thread up. */
bool waits_by_choice(vms_fn fn);

vms_state waits_state(const vms_location *stack, size_t depth, bool is_main_thread);

#endif
