/* Reads the VM's memory, by the cheapest means that is safe for the reader. */
#ifndef VMJ_ACCESS_H
#define VMJ_ACCESS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum vmj_access {
    VMJ_AT_REST,     /* The VM has called out, so its frames are consistent. */
    VMJ_INTERRUPTED, /* It was stopped anywhere, so a frame may be half written. */
    VMJ_FROM_OUTSIDE /* It may be running, and may free anything. For the service thread alone. */
} vmj_access;

/* Starts a walk from outside. Memory is copied in blocks, which are kept until the next one. */
void vmj_outside_begin(void);

/* On failure the copy is all zero. */
void vmj_outside_copy(void *to, const void *from, size_t size);

/* `from` itself, or a copy in `buffer` if the VM may free it meanwhile. */
static inline const void *vmj_view(vmj_access access, const void *from, void *buffer, size_t size) {
    if (access != VMJ_FROM_OUTSIDE)
        return from;
    vmj_outside_copy(buffer, from, size);
    return buffer;
}

#define VMJ_VIEW(access, type, from)                                                               \
    ((const type *)vmj_view(access, from, &(type){0}, sizeof(type)))

#endif
