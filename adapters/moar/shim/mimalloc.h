/* moar.h includes this header for its inline allocators, and Debian does not ship it. libmoar does
 * not export these functions either, so the adapter can neither make nor free the VM's memory. */
#ifndef VMSCOPE_MOAR_MIMALLOC_H
#define VMSCOPE_MOAR_MIMALLOC_H

#include <stddef.h>

void *mi_malloc(size_t size);
void *mi_calloc(size_t count, size_t size);
void *mi_realloc(void *block, size_t size);
void *mi_expand(void *block, size_t size);
void mi_free(void *block);

#endif
