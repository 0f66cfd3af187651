/* Sends the calls that loaded objects make to a function of another object to a replacement, by
 * rewriting the slots of their global offset tables.
 *
 * An object that is loaded later is rewritten at the next dlsym, which is how a runtime enters a
 * module, so only its constructors escape. dlsym also gives the replacement for the original, which
 * covers foreign function interfaces. Calls inside the object that defines a function are not seen,
 * and neither are the recorder's own, unless it is linked into the main program. */
#ifndef VMSCOPE_OS_IMPORTS_H
#define VMSCOPE_OS_IMPORTS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct vms__redirect {
    const char *name;
    void (*replacement)(void);
    /* The address of a function pointer. It is set before the replacement can be called, and the
     * replacement must call through it: a call by name may come back to the replacement. */
    void *original;
    /* The function is one of malloc's family, and malloc must be redirected first. Its address is
     * then replaced in initialised data too. Calls from the C library, and from the object that
     * defines malloc, are not redirected. */
    bool is_of_allocator;
    /* The replacement for the C library's own calls of such a function, or NULL. */
    void (*replacement_in_libc)(void);
} vms__redirect;

#define VMS__REDIRECT(name, replacement, original)                                                 \
    { name, (void (*)(void))(replacement), &(original), false, NULL }

#define VMS__REDIRECT_ALLOCATOR(name, replacement, original, in_libc)                              \
    { name, (void (*)(void))(replacement), &(original), true, (void (*)(void))(in_libc) }

/* The redirects last as long as the process, and so must `redirects`. A name that nothing defines
 * is left out, with its original NULL. This takes the dynamic linker's lock, so hold no lock that a
 * library's constructor might want. */
void vms__redirect_imports(const vms__redirect *redirects, size_t count);

#endif
