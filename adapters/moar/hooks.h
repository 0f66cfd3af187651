/* Stands in for functions of libmoar, in the calls that libmoar itself makes.
 *
 * The adapter's own references stay as they were, so a hook calls the VM's function by its name.
 * Such a call may not return: the VM throws exceptions by longjmp. */
#ifndef VMSCOPE_MOAR_HOOKS_H
#define VMSCOPE_MOAR_HOOKS_H

#include "session.h"

typedef struct hook {
    const char *name;
    void (*replacement)(void);
} hook;

/* The conditional makes the compiler check that the two functions have one type. */
#define HOOK(function, replacement)                                                                \
    { #function, (void (*)(void))(1 ? (replacement) : (function)) }

/* Each list ends with an empty hook, and a list may be NULL. Installs all hooks, or else none. */
bool hooks_install(const hook *const *lists, size_t count);

extern const hook call_hooks[], code_hooks[], collection_hooks[], continuation_hooks[],
    instrument_hooks[], lock_hooks[], native_hooks[], object_hooks[], optimiser_hooks[],
    profiler_hooks[], specialisation_hooks[], thread_hooks[];

#endif
