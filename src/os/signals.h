/* The signals that interrupt a thread for a sample. */
#ifndef VMSCOPE_OS_SIGNALS_H
#define VMSCOPE_OS_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

/* Runs in the signal handler, and is false for a signal that is not the recorder's. Such signals go
 * on to the handler that was there before. */
typedef bool vms__signal_claim(const siginfo_t *info, const ucontext_t *registers);

/* Handles SIGURG, which is ignored by default. Gives its number, or 0. The second time it does
 * nothing, unless the program has taken the signal over. */
int vms__shared_signal_install(vms__signal_claim *claim);

/* False once the program has put a handler of its own in the place of ours. */
bool vms__shared_signal_is_installed(void);

/* Handles a signal that the program cannot see, block or take, and gives its number. That is 0 if
 * the C library has none, and may be until the process has started a thread. */
int vms__private_signal_install(vms__signal_claim *claim);

#endif
