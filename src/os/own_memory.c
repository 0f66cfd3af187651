#include "os/own_memory.h"

vms__allocator vms__real = {malloc, calloc,  aligned_alloc, realloc, free,
                            strdup, strndup, mmap,          munmap};

_Thread_local unsigned vms__muted;
