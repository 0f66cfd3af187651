#include "heap.h"

#include <dlfcn.h>
#include <malloc.h>

#include "session.h"

/* These are still exported, and no longer declared. */
#if PYTHON_FROM(13)
PyAPI_FUNC(const char *) _PyMem_GetCurrentAllocatorName(void);
#endif
PyAPI_FUNC(int) _PyObject_DebugMallocStats(FILE *out);

static PyMemAllocatorEx underneath;
static int64_t size;            /* Changed without the global lock too (relaxed). */
static vms_recording *reported; /* Read by the recorder's writer (acquire). */

void heap_change(int64_t bytes) { __atomic_fetch_add(&size, bytes, __ATOMIC_RELAXED); }

static int64_t size_of(void *block) { return (int64_t)malloc_usable_size(block); }

static void *counted(void *block, int64_t before) {
    if (block)
        heap_change(size_of(block) - before);
    return block;
}

static void *on_malloc(void *context, size_t bytes) {
    return counted(underneath.malloc(context, bytes), 0);
}

static void *on_calloc(void *context, size_t count, size_t bytes) {
    return counted(underneath.calloc(context, count, bytes), 0);
}

static void *on_realloc(void *context, void *old, size_t bytes) {
    int64_t before = size_of(old);
    return counted(underneath.realloc(context, old, bytes), before);
}

static void on_free(void *context, void *block) {
    heap_change(-size_of(block));
    underneath.free(context, block);
}

static int64_t arenas_in_use(void) {
    const char label[] = "# arenas allocated current";
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return 0;
    _PyObject_DebugMallocStats(stream);
    const char *digit = fclose(stream) ? NULL : strstr(text, label);
    int64_t count = 0;
    for (; digit && *digit && *digit != '\n'; digit++)
        count = Py_ISDIGIT(*digit) ? 10 * count + *digit - '0' : count;
    free(text);
    return count;
}

/* mallinfo2 came with glibc 2.33, and a build for an older one may still run there. The counts of
 * mallinfo wrap round at 4 GB. */
static int64_t malloc_bytes_in_use(void) {
#if __GLIBC__ == 2 && __GLIBC_MINOR__ < 33
    struct mallinfo2 {
        size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks,
            keepcost;
    } (*mallinfo2)(void) = dlsym(RTLD_DEFAULT, "mallinfo2");
    if (!mallinfo2) {
        dlerror();
        struct mallinfo narrow = mallinfo();
        return (int64_t)(unsigned)narrow.uordblks + (unsigned)narrow.hblkhd;
    }
#endif
    struct mallinfo2 counts = mallinfo2();
    return (int64_t)(counts.uordblks + counts.hblkhd);
}

/* Python has no count of the large blocks that it holds already, so all of malloc's stand in. The
 * context stays the same, because other threads may be allocating. */
static void hook(void) {
    int64_t from_malloc = malloc_bytes_in_use();
    size = arenas_in_use() * HEAP_ARENA_SIZE + from_malloc;
    PyMem_GetAllocator(PYMEM_DOMAIN_RAW, &underneath);
    PyMem_SetAllocator(PYMEM_DOMAIN_RAW, &(PyMemAllocatorEx){underneath.ctx, on_malloc, on_calloc,
                                                             on_realloc, on_free});
}

void heap_install(void) {
    const char *allocator = _PyMem_GetCurrentAllocatorName();
    if (!underneath.malloc && allocator && !strcmp(allocator, "pymalloc"))
        hook();
    __atomic_store_n(&reported, underneath.malloc ? session.recording : NULL, __ATOMIC_RELEASE);
    heap_publish(NULL);
}

void heap_uninstall(void) {
    heap_publish(NULL);
    __atomic_store_n(&reported, NULL, __ATOMIC_RELEASE);
}

void heap_publish(void *context) {
    (void)context;
    int64_t bytes = __atomic_load_n(&size, __ATOMIC_RELAXED);
    vms_heap_size(__atomic_load_n(&reported, __ATOMIC_ACQUIRE), (uint64_t)Py_MAX(bytes, 0));
}
