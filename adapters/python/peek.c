#include "peek.h"

#include <sys/uio.h>

bool peek(void *into, const void *from, size_t size) {
    struct iovec local = {into, size}, remote = {(void *)from, size};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)size;
}

bool read_directly(void *into, const void *from, size_t size) {
    memcpy(into, from, size);
    return true;
}

bool peek_both(peek_request first, peek_request second) {
    struct iovec local[] = {{first.into, first.size}, {second.into, second.size}};
    struct iovec remote[] = {{(void *)first.from, first.size}, {(void *)second.from, second.size}};
    return process_vm_readv(getpid(), local, 2, remote, 2, 0) ==
           (ssize_t)(first.size + second.size);
}

bool peek_works(void) {
    int original = 1, copy = 0;
    return peek(&copy, &original, sizeof copy) && copy == original;
}
