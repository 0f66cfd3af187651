/* A host that resumes coroutines from C announces nothing, so its calls of Lua are redirected. */
#ifndef VML_HOSTS_H
#define VML_HOSTS_H

#include <dlfcn.h>
#include <vmscope/recording.h>

/* `original` is a NULL pointer to such a function. A process may hold two runtimes, and nothing is
 * done if the name finds the other's. */
#define VML_REDIRECT(function, replacement, original)                                              \
    (dlsym(RTLD_DEFAULT, #function) == (void *)(function)                                          \
         ? vms_redirect(#function, (void (*)(void))(replacement), &(original))                     \
         : (void)0)

#endif
