/* Types and conventions that every vmscope header shares.
 *
 * A probe is a call by which a VM reports an event, such as vms_enter or vms_alloc.
 *
 * Calling contracts. Unless its comment says otherwise, a function may be called from any thread,
 * may allocate with malloc or mmap, and is not for signal handlers. "Owner only" means that the VM
 * must not make two such calls on one vms_thread at the same time. No function aborts, writes to
 * standard output or changes errno. A NULL handle makes a call do nothing, so probes need no guard
 * for the times when nothing is being recorded.
 *
 * A callback must return: it must not longjmp, throw or end its thread. Nor may a signal handler
 * leave or fork from inside a call that it has interrupted, though it may call exit(). A call that
 * starts, stops or writes a recording blocks its thread's signals until it is done.
 *
 * Growth. A struct that starts with `size` can gain fields. Zero it and set `size` to its sizeof.
 * So can those that the library fills and lends by pointer: vms_result, vms_event, vms_reference,
 * vms_process_info, vms_walk and vms_naming. Other structs never change. Enums and sets of flags
 * can gain values, so take an unknown vms_status as a failure. Names that start with vms__ or VMS__
 * are private.
 *
 * With VMS_DISABLE defined, every function is an empty inline one that returns what it would with
 * no recording: mostly zero, NULL, false or VMS_OFF. Only vms_start writes through a pointer then,
 * so initialise what you pass. The program need not link the library. */
#ifndef VMSCOPE_BASE_H
#define VMSCOPE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VMS_VERSION "1.0.0"

/* The layout that inline probes compile against. vms_start refuses any other. */
#define VMS_ABI 1

#ifdef __cplusplus
#define VMS_BEGIN_DECLS extern "C" {
#define VMS_END_DECLS }
#else
#define VMS_BEGIN_DECLS
#define VMS_END_DECLS
#endif

/* Defined as nothing where the library is linked into a module that should not export it. */
#ifndef VMS_EXPORT
#define VMS_EXPORT __attribute__((visibility("default")))
#endif

#ifdef VMS_DISABLE
#define VMS_API static inline
/* The struct takes up the declaration's semicolon. */
#define VMS_OR(result)                                                                             \
    { return result; }                                                                             \
    struct vms__disabled
#define VMS_OR_NOTHING VMS_OR()
#define VMS_ENABLED 0
#define VMS_BEGIN_API                                                                              \
    VMS_BEGIN_DECLS _Pragma("GCC diagnostic push")                                                 \
        _Pragma("GCC diagnostic ignored \"-Wunused-parameter\"")
#define VMS_END_API _Pragma("GCC diagnostic pop") VMS_END_DECLS
#else
#define VMS_API VMS_EXPORT
#define VMS_OR(result)
#define VMS_OR_NOTHING
#define VMS_ENABLED 1
#define VMS_BEGIN_API VMS_BEGIN_DECLS
#define VMS_END_API VMS_END_DECLS
#endif

#define VMS_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define VMS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* A measurement that the VM cannot make. Reports show it as unavailable. */
#define VMS_UNKNOWN UINT64_MAX

VMS_BEGIN_API

typedef struct vms_recording vms_recording;
typedef struct vms_thread vms_thread;

typedef enum vms_status {
    VMS_OK,
    VMS_OFF,             /* Nobody asked for a recording. Not an error. */
    VMS_ALREADY_STARTED, /* A recording is active. */
    VMS_STOPPED,         /* The recording has ended. */
    VMS_ALREADY_PAUSED,
    VMS_NOT_PAUSED,
    VMS_UNSUPPORTED, /* The VM cannot record something that was asked for. */
    VMS_INVALID,     /* A wrong argument, option or file. */
    VMS_NO_MEMORY,
    VMS_IO_ERROR,
    VMS_WRONG_ABI
} vms_status;

/* Why this thread's last call that returned a status failed, as a sentence for the user. The text
 * lasts until its next failure. */
VMS_API const char *vms_error(void) VMS_OR("vmscope was compiled out");

/* The clock of every `_ns` argument: CLOCK_MONOTONIC. Safe in signal handlers. */
VMS_API uint64_t vms_now_ns(void) VMS_OR(0);

VMS_END_API

#endif
