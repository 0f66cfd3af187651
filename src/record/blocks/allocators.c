#include "record/blocks/allocators.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/auxv.h>

#include "os/imports.h"
#include "os/loaded_objects.h"
#include "os/own_memory.h"
#include "record/blocks/blocks.h"

#define CALLER __builtin_return_address(0)

static int (*real_posix_memalign)(void **block, size_t alignment, size_t bytes);
static void *(*real_memalign)(size_t alignment, size_t bytes);
static void *(*real_valloc)(size_t bytes), *(*real_pvalloc)(size_t bytes);
static void (*real_reallocarray)(void);
static void (*real_sized_free)(void *, size_t), (*real_aligned_free)(void *, size_t, size_t);
static void *(*real_mallocx)(size_t bytes, int flags), *(*real_rallocx)(void *, size_t, int);
static void (*real_dallocx)(void *block, int flags), (*real_sdallocx)(void *, size_t, int);

/* Where the dynamic linker lies, so that its own allocations are passed over. In a program that is
 * not position-independent, it reaches these functions through that program's stubs. It allocates
 * thread-local storage that way, and using a thread-local variable here would make it allocate
 * again. */
static uintptr_t linker_start, linker_size;

static inline bool is_linker(const void *caller) {
    return (uintptr_t)caller - VMS__PEEK(linker_start) < VMS__PEEK(linker_size);
}

static inline bool is_wanted(size_t bytes, const void *caller) {
    return !vms__block_is_passed_over(bytes) && !is_linker(caller) && vms__block_is_chosen(bytes);
}

/* Records the end of a block. Call it before the allocator has the block back, and can give it to
 * another thread. */
static inline void forget(const void *block, const void *caller) {
    if (VMS_UNLIKELY(vms__block_may_be_tracked(block)) && !is_linker(caller))
        vms__block_forget(block);
}

static int find_linker(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    if (!strstr(info->dlpi_name, "/ld-linux") &&
        !(info->dlpi_addr && info->dlpi_addr == getauxval(AT_BASE)))
        return 0;
    vms__loaded_object linker = vms__describe_object(info);
    VMS__POKE(linker_start, linker.start);
    VMS__POKE(linker_size, linker.end - linker.start);
    return 1;
}

/* For a block that is not recorded, the original is reached by a tail call. */
#define RECORDED(kind, bytes, call)                                                                \
    (VMS_UNLIKELY(is_wanted(bytes, CALLER)) ? vms__block_made(call, bytes, kind, CALLER) : (call))

/* The recording half of the most frequent calls is out of line, so that their usual case saves no
 * registers. */
#define OUT_OF_LINE __attribute__((noinline)) static

static inline void *record_if_chosen(void *block, size_t bytes, void *caller) {
    return !is_linker(caller) && vms__block_is_chosen(bytes)
               ? vms__block_made(block, bytes, VMS_BLOCK_PLAIN, caller)
               : block;
}

OUT_OF_LINE void *allocate_and_choose(size_t bytes, void *caller) {
    return record_if_chosen(malloc(bytes), bytes, caller);
}

static void *on_malloc(size_t bytes) {
    return vms__block_is_passed_over(bytes) ? malloc(bytes) : allocate_and_choose(bytes, CALLER);
}

OUT_OF_LINE void *allocate_zeroed_and_choose(size_t count, size_t size, void *caller) {
    return record_if_chosen(calloc(count, size), count * size, caller);
}

/* If the product overflows, the call fails. */
static void *on_calloc(size_t count, size_t size) {
    return vms__block_is_passed_over(count * size)
               ? calloc(count, size)
               : allocate_zeroed_and_choose(count, size, CALLER);
}

static void *on_aligned_alloc(size_t alignment, size_t bytes) {
    return RECORDED(VMS_BLOCK_ALIGNED, bytes, aligned_alloc(alignment, bytes));
}

static void *on_memalign(size_t alignment, size_t bytes) {
    return RECORDED(VMS_BLOCK_ALIGNED, bytes, real_memalign(alignment, bytes));
}

static void *on_valloc(size_t bytes) {
    return RECORDED(VMS_BLOCK_ALIGNED, bytes, real_valloc(bytes));
}

static void *on_pvalloc(size_t bytes) {
    return RECORDED(VMS_BLOCK_ALIGNED, bytes, real_pvalloc(bytes));
}

static int on_posix_memalign(void **block, size_t alignment, size_t bytes) {
    int error = real_posix_memalign(block, alignment, bytes);
    if (!error && is_wanted(bytes, CALLER))
        vms__block_made(*block, bytes, VMS_BLOCK_ALIGNED, CALLER);
    return error;
}

static char *record_copy(char *copy, void *caller) {
    size_t bytes = copy && VMS__PEEK(vms__blocks.is_on) ? strlen(copy) + 1 : 0;
    return bytes && is_wanted(bytes, caller) ? vms__block_made(copy, bytes, VMS_BLOCK_PLAIN, caller)
                                             : copy;
}

static char *on_strdup(const char *text) { return record_copy(strdup(text), CALLER); }

static char *on_strndup(const char *text, size_t limit) {
    return record_copy(strndup(text, limit), CALLER);
}

/* The block's place is found before it is resized, because the VM's stack may be the block that
 * moves, or may point into it. */
static inline void *resize_block(void *old, size_t bytes, void *caller) {
    forget(old, caller);
    if (VMS_LIKELY(!is_wanted(bytes, caller)))
        return realloc(old, bytes);
    vms__placed_block placed = {
        .block = {VMS_BLOCK_PLAIN, bytes, (uintptr_t)old, .caller = (uintptr_t)caller}};
    bool is_placed = vms__block_place(&placed);
    void *block = realloc(old, bytes);
    if (is_placed)
        vms__block_finish(&placed, block);
    return block;
}

static void *on_realloc(void *old, size_t bytes) { return resize_block(old, bytes, CALLER); }

static void *on_reallocarray(void *old, size_t count, size_t size) {
    size_t bytes;
    if (!__builtin_mul_overflow(count, size, &bytes))
        return resize_block(old, bytes, CALLER);
    errno = ENOMEM;
    return NULL;
}

OUT_OF_LINE void forget_and_free(void *block, const void *caller) {
    forget(block, caller);
    free(block);
}

static void on_free(void *block) {
    if (vms__block_may_be_tracked(block))
        forget_and_free(block, CALLER);
    else
        free(block);
}

/* The C library allocates with its own locks held, and for the recorder too. So only the end of a
 * block is recorded there, as when getline replaces the program's buffer. */
static void *on_realloc_in_libc(void *old, size_t bytes) {
    forget(old, CALLER);
    return realloc(old, bytes);
}

static void on_sized_free(void *block, size_t bytes) {
    forget(block, CALLER);
    real_sized_free(block, bytes);
}

static void on_aligned_free(void *block, size_t alignment, size_t bytes) {
    forget(block, CALLER);
    real_aligned_free(block, alignment, bytes);
}

/* These four are jemalloc's, and may be mixed with malloc and free. */
static void *on_mallocx(size_t bytes, int flags) {
    return RECORDED(VMS_BLOCK_PLAIN, bytes, real_mallocx(bytes, flags));
}

static void *on_rallocx(void *old, size_t bytes, int flags) {
    forget(old, CALLER);
    return RECORDED(VMS_BLOCK_PLAIN, bytes, real_rallocx(old, bytes, flags));
}

static void on_dallocx(void *block, int flags) {
    forget(block, CALLER);
    real_dallocx(block, flags);
}

static void on_sdallocx(void *block, size_t bytes, int flags) {
    forget(block, CALLER);
    real_sdallocx(block, bytes, flags);
}

/* Every form of new and delete takes at most two more words, in registers, which are passed on as
 * they are. An exception leaves new before anything has begun here. */
#define EACH_NEW(form)                                                                             \
    form(nwm) form(nam) form(nwmRKSt9nothrow_t) form(namRKSt9nothrow_t) form(nwmSt11align_val_t)   \
        form(namSt11align_val_t) form(nwmSt11align_val_tRKSt9nothrow_t)                            \
            form(namSt11align_val_tRKSt9nothrow_t)

#define EACH_DELETE(form)                                                                          \
    form(dlPv) form(daPv) form(dlPvm) form(daPvm) form(dlPvRKSt9nothrow_t)                         \
        form(daPvRKSt9nothrow_t) form(dlPvSt11align_val_t) form(daPvSt11align_val_t)               \
            form(dlPvmSt11align_val_t) form(daPvmSt11align_val_t)                                  \
                form(dlPvSt11align_val_tRKSt9nothrow_t) form(daPvSt11align_val_tRKSt9nothrow_t)

#define DEFINE_NEW(name)                                                                           \
    static void *(*real_##name)(size_t, uintptr_t, uintptr_t);                                     \
    static void *on_##name(size_t bytes, uintptr_t second, uintptr_t third) {                      \
        return RECORDED(VMS_BLOCK_PLAIN, bytes, real_##name(bytes, second, third));                \
    }

#define DEFINE_DELETE(name)                                                                        \
    static void (*real_##name)(void *, uintptr_t, uintptr_t);                                      \
    static void on_##name(void *block, uintptr_t second, uintptr_t third) {                        \
        forget(block, CALLER);                                                                     \
        real_##name(block, second, third);                                                         \
    }

#define OPERATOR_REDIRECT(name) VMS__REDIRECT_ALLOCATOR("_Z" #name, on_##name, real_##name, NULL),

EACH_NEW(DEFINE_NEW)
EACH_DELETE(DEFINE_DELETE)

/* ThreadSanitizer has no state for a thread that the C library is still freeing for. */
#if defined(__SANITIZE_THREAD__)
#define IN_LIBC(function) (0 ? (function) : NULL)
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define IN_LIBC(function) (0 ? (function) : NULL)
#endif
#endif
#ifndef IN_LIBC
#define IN_LIBC(function) function
#endif

static const vms__redirect allocator_redirects[] = {
    VMS__REDIRECT_ALLOCATOR("malloc", on_malloc, vms__real.allocate, NULL),
    VMS__REDIRECT_ALLOCATOR("free", on_free, vms__real.release, IN_LIBC(on_free)),
    VMS__REDIRECT_ALLOCATOR("realloc", on_realloc, vms__real.resize, IN_LIBC(on_realloc_in_libc)),
    VMS__REDIRECT_ALLOCATOR("calloc", on_calloc, vms__real.allocate_zeroed, NULL),
    VMS__REDIRECT_ALLOCATOR("aligned_alloc", on_aligned_alloc, vms__real.allocate_aligned, NULL),
    VMS__REDIRECT_ALLOCATOR("strdup", on_strdup, vms__real.copy_text, NULL),
    VMS__REDIRECT_ALLOCATOR("strndup", on_strndup, vms__real.copy_text_part, NULL),
    VMS__REDIRECT_ALLOCATOR("reallocarray", on_reallocarray, real_reallocarray, NULL),
    VMS__REDIRECT_ALLOCATOR("posix_memalign", on_posix_memalign, real_posix_memalign, NULL),
    VMS__REDIRECT_ALLOCATOR("memalign", on_memalign, real_memalign, NULL),
    VMS__REDIRECT_ALLOCATOR("valloc", on_valloc, real_valloc, NULL),
    VMS__REDIRECT_ALLOCATOR("pvalloc", on_pvalloc, real_pvalloc, NULL),
    VMS__REDIRECT_ALLOCATOR("free_sized", on_sized_free, real_sized_free, NULL),
    VMS__REDIRECT_ALLOCATOR("free_aligned_sized", on_aligned_free, real_aligned_free, NULL),
    VMS__REDIRECT_ALLOCATOR("mallocx", on_mallocx, real_mallocx, NULL),
    VMS__REDIRECT_ALLOCATOR("rallocx", on_rallocx, real_rallocx, NULL),
    VMS__REDIRECT_ALLOCATOR("dallocx", on_dallocx, real_dallocx, NULL),
    VMS__REDIRECT_ALLOCATOR("sdallocx", on_sdallocx, real_sdallocx, NULL)};

static const vms__redirect operator_redirects[] = {EACH_NEW(OPERATOR_REDIRECT)
                                                       EACH_DELETE(OPERATOR_REDIRECT)};

static bool is_defined_beside_malloc(const char *name) {
    void *address = dlsym(RTLD_DEFAULT, name);
    Dl_info own, allocator;
    if (!address)
        dlerror();
    return address && dladdr(address, &own) && dladdr((void *)VMS__REAL(allocate), &allocator) &&
           own.dli_fbase == allocator.dli_fbase;
}

/* The operators of a C++ library call malloc, and are seen there. An allocator's own do not. */
static void redirect_allocators(void) {
    dl_iterate_phdr(find_linker, NULL);
    vms__redirect_imports(allocator_redirects,
                          sizeof allocator_redirects / sizeof *allocator_redirects);
    if (!is_defined_beside_malloc("_Znwm"))
        return;
    for (size_t i = 0; i < sizeof operator_redirects / sizeof *operator_redirects; i++)
        if (is_defined_beside_malloc(operator_redirects[i].name))
            vms__redirect_imports(&operator_redirects[i], 1);
}

void vms__allocators_redirect(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, redirect_allocators);
}
