#include "peek.h"

#include <sys/syscall.h>

/* The pieces are the call's local side, which the kernel copies without a pause. On the remote side
 * it would first pin each piece's pages, which takes longer than many a Python function.
 *
 * A preloaded AddressSanitizer wraps libc's function, and would end the program over freed memory.
 */
static size_t gather(void *into, size_t size, const struct iovec *pieces, size_t count) {
    struct iovec whole = {into, size};
    long copied = syscall(SYS_process_vm_writev, getpid(), pieces, count, &whole, 1UL, 0UL);
    return copied < 0 ? 0 : (size_t)copied;
}

bool peek(void *into, const void *from, size_t size) {
    return gather(into, size, &(struct iovec){(void *)from, size}, 1) == size;
}

bool read_directly(void *into, const void *from, size_t size) {
    memcpy(into, from, size);
    return true;
}

bool peek_works(void) {
    int original = 1, copy = 0;
    return peek(&copy, &original, sizeof copy) && copy == original;
}

void glimpse_take(glimpse *of) {
    size_t total = 0;
    for (size_t i = 0; i < of->count; i++)
        total += of->pieces[i].iov_len;
    of->copied = gather(of->bytes, total, of->pieces, of->count);
}

bool glimpse_read(const glimpse *from, uintptr_t address, void *into, size_t size) {
    for (size_t i = 0, start = 0; i < from->count; start += from->pieces[i++].iov_len) {
        size_t offset = address - (uintptr_t)from->pieces[i].iov_base;
        size_t length = from->pieces[i].iov_len;
        if (offset < length && size <= length - offset && start + offset + size <= from->copied) {
            memcpy(into, from->bytes + start + offset, size);
            return true;
        }
    }
    return false;
}
