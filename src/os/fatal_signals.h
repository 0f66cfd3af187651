/* Puts a handler in the place of the default action of each signal that would end the process,
 * other than those of a crash. The program goes on seeing and setting SIG_DFL. */
#ifndef VMSCOPE_OS_FATAL_SIGNALS_H
#define VMSCOPE_OS_FATAL_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* Runs in a signal handler, or in a thread that signals its own process. `may_run_on` means that
 * nobody could tell if the thread ran a little further first, as if the signal had come later.
 * Returns true to let the signal take effect, or with `may_run_on`, false to be called again after
 * a few more microseconds of that thread. */
typedef bool vms__before_death(int number, bool may_run_on);

/* Call it once. It redirects imports, and has the needs of vms__redirect_imports. */
void vms__fatal_signals_watch(vms__before_death *before_death);

/* The recorder's own calls of sigaction are not redirected, and see the handler that stands in. */
bool vms__is_default_action(const struct sigaction *action);

/* Takes the default action of the signal. Returns only in the first process of a pid namespace. */
void vms__die_by(int number);

#endif
