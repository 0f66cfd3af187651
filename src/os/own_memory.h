/* Keeps the library's own memory out of the blocks that it records.
 *
 * Linked into a main program, the library shares that program's slots for malloc, so it would come
 * back into itself with its locks held. The build therefore puts this header before every source
 * file, and their calls go through pointers that are never redirected. */
#ifndef VMSCOPE_OS_OWN_MEMORY_H
#define VMSCOPE_OS_OWN_MEMORY_H

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* These are also the originals of the redirects. */
typedef struct vms__allocator {
    void *(*allocate)(size_t bytes);
    void *(*allocate_zeroed)(size_t count, size_t size);
    void *(*allocate_aligned)(size_t alignment, size_t bytes);
    void *(*resize)(void *block, size_t bytes);
    void (*release)(void *block);
    char *(*copy_text)(const char *text);
    char *(*copy_text_part)(const char *text, size_t limit);
    void *(*map)(void *address, size_t bytes, int protection, int flags, int descriptor, off_t at);
    int (*unmap)(void *address, size_t bytes);
} vms__allocator;

extern vms__allocator vms__real __attribute__((visibility("hidden")));

/* Above 0, what the calling thread allocates and frees is not recorded. */
extern _Thread_local unsigned vms__muted __attribute__((visibility("hidden")));

#define VMS__REAL(function) __atomic_load_n(&vms__real.function, __ATOMIC_RELAXED)

#ifndef __clang_analyzer__
#define malloc(...) VMS__REAL(allocate)(__VA_ARGS__)
#define calloc(...) VMS__REAL(allocate_zeroed)(__VA_ARGS__)
#define aligned_alloc(...) VMS__REAL(allocate_aligned)(__VA_ARGS__)
#define realloc(...) VMS__REAL(resize)(__VA_ARGS__)
#define free(...) VMS__REAL(release)(__VA_ARGS__)
#define strdup(...) VMS__REAL(copy_text)(__VA_ARGS__)
#define strndup(...) VMS__REAL(copy_text_part)(__VA_ARGS__)
#define mmap(...) VMS__REAL(map)(__VA_ARGS__)
#define munmap(...) VMS__REAL(unmap)(__VA_ARGS__)
#endif

#endif
