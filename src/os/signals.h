/* The signal that interrupts a thread for a sample. It is SIGURG, which is ignored by default and
 * so does no harm if one is still pending at exec. */
#ifndef VMSCOPE_OS_SIGNALS_H
#define VMSCOPE_OS_SIGNALS_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* `claim` runs in the signal handler, and returns false for a tag that is not its own. Such signals
 * go on to the handler that was there before. Installing twice does nothing. */
bool vms__interrupt_install(bool (*claim)(void *tag, uintptr_t address));

/* False once the program has put a handler of its own in the place of ours. */
bool vms__interrupt_is_installed(void);

/* Interrupts the calling thread each time it has used `period_ns` of CPU time. */
bool vms__cpu_timer_start(timer_t *timer, uint64_t period_ns, void *tag);

void vms__interrupt_send(int os_thread, void *tag);

#endif
