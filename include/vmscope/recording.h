/* Starting, controlling and stopping a recording. A process has one active recording at most. */
#ifndef VMSCOPE_RECORDING_H
#define VMSCOPE_RECORDING_H

#include "options.h"

VMS_BEGIN_API

typedef struct vms_duration {
    uint64_t wall_ns;
    uint64_t cpu_ns;
} vms_duration;

/* Events whose cost is measured during the run and taken out of the reported times. */
typedef enum vms_cost { VMS_COST_SCRIPT_CALL, VMS_COST_NATIVE_CALL, VMS_COST_ALLOCATION } vms_cost;

enum {
    /* The code was put into the runtime by `vmscope run`, before the program's first line. If the
     * process is the command that the user typed, asking for an unsupported feature then ends it
     * with status 2. Its descendants record what they can. Either way the command tells the user.
     */
    VMS_HOST_INJECTED = 1 << 0,
    /* Frames carry real tiers. Without this, the profile shows tiers as unavailable. */
    VMS_HOST_TIERS = 1 << 1,
    /* The VM hides its collections, so the time of the (gc) phase is an estimate. */
    VMS_HOST_GC_ESTIMATED = 1 << 2,
    /* Frees are not by collection, or collections are not seen, so ages are unavailable. */
    VMS_HOST_NO_AGES = 1 << 3,
    /* The VM reports allocations that its optimiser removed. */
    VMS_HOST_REPLACED = 1 << 4,
    /* The VM says which objects are mutable. */
    VMS_HOST_MUTABILITY = 1 << 5,
    /* Most objects are freed directly, soon after they are made, as under reference counting. Those
     * are then cheaper to track. In return, an object whose free was never reported may stay in
     * censuses after its address has been used again. */
    VMS_HOST_SHORT_LIVED = 1 << 6,
    /* Samples come from vms_interrupts_start. Without calls, the default rate of ticks is then 250
     * a second, since more would only cost time. */
    VMS_HOST_INTERRUPTED = 1 << 7,
    /* The VM's call hooks change its speed in ways that cannot be taken out. Times recorded with
     * calls are then marked as distorted, and nothing is ranked by them. */
    VMS_HOST_CALLS_DISTORT = 1 << 8,
    /* The code is a module inside a runtime that knows nothing of it. The recorder then finishes
     * the profile before _exit, exec, daemon, or death by a signal such as SIGTERM. To see those
     * it redirects the process's calls of them, and of sigaction, signal, kill, dlsym, unshare and
     * setns, for good. VMS_HOST_INJECTED implies this, and so does recording under `vmscope run`.
     */
    VMS_HOST_GUEST = 1 << 9
};

/* See walks.h. */
typedef struct vms_walk vms_walk;
typedef struct vms_naming vms_naming;

/* What the recorder needs to know about a VM. It is copied, and every callback may be NULL.
 *
 * The recorder has two threads: the service thread samples, and the writer updates the file. Their
 * callbacks never run at the same time. One may run before vms_start has returned. vms_stop and
 * vms_service_stop wait for it, so it must not call them, vms_start or vms_service_start, nor wait
 * for a lock that their caller may hold. */
typedef struct vms_host {
    size_t size;
    const char *runtime;    /* Name and version, such as "Lua 5.4.4". */
    vms_features supported; /* What the VM can record. */
    vms_features defaults;  /* What it records when the user does not say. */
    uint32_t flags;         /* VMS_HOST_ flags. */
    void *context;

    /* Called for each timed thread at each tick while recording is not paused, with the time since
     * that thread's last tick. This is where a sampler asks for a sample, or takes one. It runs on
     * the recorder's service thread. vms_thread_end, fork, and most functions that take a recording
     * or return a status wait for it. So it must not wait for a lock of the VM, and of vmscope it
     * may use only names, notes, losses and counters, and samples and vms_thread_bind for `thread`
     * itself. */
    void (*on_tick)(void *context, vms_thread *thread, vms_duration elapsed);

    /* Called after each pause and resume, on the thread that asked for it. For the `signal`
     * option, that is the writer. */
    void (*on_pause)(void *context, bool paused);

    /* Called on the writer before each periodic update of the file, also while paused. The
     * updates of vms_flush and vms_stop do not call it. */
    void (*on_flush)(void *context);

    /* Makes the VM do `count` of the cheapest events of that kind, such as calls of an empty
     * function. The VM's hooks must report them to the thread `trial` just as they report real
     * events, and must be off when `trial` is NULL. Returns false for a kind that it cannot run.
     * Called only from vms_calibrate. Without it, the recorder measures the cost of its own probes
     * alone. */
    bool (*calibration_loop)(void *context, vms_thread *trial, vms_cost cost, uint32_t count);

    /* The sampler's callbacks, which walks.h describes. walk_stack is false if the stack made no
     * sense. name_stack is false if the frames cannot be named yet, and is then asked again.
     * Without name_stack, the frames are vms_location and `frame_size` is ignored. */
    bool (*walk_stack)(void *context, vms_thread *thread, vms_walk *walk);
    bool (*name_stack)(void *context, vms_thread *thread, vms_naming *naming);
    size_t frame_size;

    /* The vms_thread_id of the thread that holds the VM's global lock now, or 0. Called as on_tick
     * is, when some thread waits for that lock. */
    uint32_t (*global_lock_holder)(void *context);

    /* Any address in the VM's own code, if that is in another library than walk_stack. All other
     * libraries count as native code. */
    uintptr_t interpreter_address;

    /* The `alloc-rate` for a user who gives none. 0 records every allocation. */
    uint64_t alloc_rate;

    /* What would leave the VM slower even after the recording. `vmscope attach` refuses these
     * unless the user insists. */
    vms_features lasting;

    /* The `rate` for a user who gives none, or 0 for 1,000. At 250 or less, threads are interrupted
     * only at the kernel's own ticks, which costs far less. */
    uint64_t rate;
} vms_host;

VMS_API vms_status vms__start(int abi, const vms_host *host, const vms_options *options,
                              vms_recording **recording) VMS_OR(VMS_OFF);

/* Starts recording. NULL options mean those of `vmscope run`, and the result is VMS_OFF when the
 * process is not under that command or is set-user-id. Options are copied. `*recording` is NULL
 * unless the result is VMS_OK; give it to vms_release in the end. A recording that is still active
 * at exit() is stopped then.
 *
 * Options that name neither calls nor samples get one of them added, so that there is a tree. */
static inline vms_status vms_start(const vms_host *host, const vms_options *options,
                                   vms_recording **recording) {
    *recording = NULL;
    return vms__start(VMS_ABI, host, options, recording);
}

/* Takes the last census, writes the rest of the profile and ends the service thread. Call it before
 * the VM is torn down. Threads stay valid until vms_thread_end, and their probes do nothing.
 * VMS_STOPPED the second time, VMS_IO_ERROR if part of the profile could not be written. */
VMS_API vms_status vms_stop(vms_recording *recording) VMS_OR(VMS_OFF);

/* The active recording, or NULL. Give it to vms_release. */
VMS_API vms_recording *vms_active(void) VMS_OR(NULL);

/* Drops a reference. This does not stop the recording. Each thread holds a reference too. */
VMS_API void vms_release(vms_recording *recording) VMS_OR_NOTHING;

/* While paused, nothing is counted and no time is charged, on any thread. The VM should keep
 * reporting calls, which keeps stacks right, or else call vms_stack_rebuild as it resumes. Tracked
 * objects are still followed, and counters, histograms and type-feedback sites go on. */
VMS_API vms_status vms_pause(vms_recording *recording) VMS_OR(VMS_OFF);
VMS_API vms_status vms_resume(vms_recording *recording) VMS_OR(VMS_OFF);

/* True between vms_pause and vms_resume. Safe in signal handlers. */
VMS_API bool vms_is_paused(const vms_recording *recording) VMS_OR(false);

/* True while paused, if it is worth taking the VM's hooks off. Putting them back is slow, so for a
 * program that pauses often this turns true only once a pause has lasted. Ask in on_pause and in
 * on_flush. Any thread. */
VMS_API bool vms_hooks_may_rest(const vms_recording *recording) VMS_OR(false);

/* Brings the file up to date now, as before exec or _exit. */
VMS_API vms_status vms_flush(vms_recording *recording) VMS_OR(VMS_OFF);

/* Writes the profile so far to `path`, also after vms_stop. A recording that had no output goes on
 * writing there. A profile at `path` is replaced; any other file is refused with VMS_INVALID. */
VMS_API vms_status vms_save(vms_recording *recording, const char *path) VMS_OR(VMS_OFF);

/* What the options came to, once defaults were applied. */
typedef enum vms_setting {
    VMS_SETTING_FEATURES,
    VMS_SETTING_EXACT_CLOCK, /* 0 or 1 */
    VMS_SETTING_RATE,        /* Samples or ticks per second. */
    VMS_SETTING_ALLOC_RATE,  /* 0 when every allocation is recorded. */
    VMS_SETTING_TYPE_LIMIT,
    VMS_SETTING_UNDER_COMMAND, /* 1 if the options are those of `vmscope run`. */
    VMS_SETTING_HOLDERS        /* 0 or 1 */
} vms_setting;

/* Safe in signal handlers. */
VMS_API uint64_t vms_setting_of(const vms_recording *recording, vms_setting setting) VMS_OR(0);

/* True if any of `features` is being recorded. Safe in signal handlers. */
static inline bool vms_records(const vms_recording *recording, vms_features features) {
    return (vms_setting_of(recording, VMS_SETTING_FEATURES) & features) != 0;
}

/* Adds a row to the profile's `meta` table. The key "library" may repeat: it names a folder whose
 * code counts as library code. */
VMS_API void vms_meta(vms_recording *recording, const char *key, const char *value) VMS_OR_NOTHING;

/* Tells the profile's reader something about `topic`, such as what this VM cannot see. The topic
 * is a single VMS_RECORD_ flag, or 0 for the whole profile. A repeated note is kept once. */
VMS_API void vms_note(vms_recording *recording, vms_features topic,
                      const char *text) VMS_OR_NOTHING;

/* Reports events that the VM had to drop. `what` is a plural phrase: "samples in Ractors". */
VMS_API void vms_loss(vms_recording *recording, const char *what, uint64_t count) VMS_OR_NOTHING;

/* Some runtimes warn when they fork with a second thread alive, so the recorder's threads can be
 * ended for the moment and started again.
 *
 * A forked child has neither until its first probe, or vms_service_start, and leaves no
 * trace in the profile if it calls exec before that. It then records a stream of its own, with the
 * same stacks and zero counts. A VM that only samples must call vms_service_start in the child.
 * Threads that were not bound to the forking OS thread join it at their own first probe. */
VMS_API void vms_service_stop(vms_recording *recording) VMS_OR_NOTHING;
VMS_API void vms_service_start(vms_recording *recording) VMS_OR_NOTHING;

/* For a module inside a host that tells it nothing: sends the calls that other loaded objects make
 * to the function `name` to `replacement`, for good. Calls inside the object that defines it are
 * not seen. `original` is the address of a NULL function pointer, which is set first, and which the
 * replacement must call. It is left NULL if nothing defines the name. Hold no lock meanwhile that a
 * library's constructor might want. */
VMS_API void vms_redirect(const char *name, void (*replacement)(void),
                          void *original) VMS_OR_NOTHING;

/* One function's figures, over all threads. Times include the profiler's own cost. */
typedef struct vms_result {
    vms_fn fn;
    vms_fn_info info;
    uint64_t calls;
    uint64_t samples;
    uint64_t raw_self_ns;
    uint64_t allocations;
    uint64_t allocated_bytes;
} vms_result;

/* Calls `each` for every function with a figure above zero, most time first, also after vms_stop.
 * No lock is held meanwhile, so it may run the VM, but it must return. With `reset`, later results
 * count from now; the profile is not affected. */
VMS_API vms_status vms_results(vms_recording *recording, bool reset,
                               void (*each)(void *context, const vms_result *result), void *context)
    VMS_OR(VMS_OFF);

VMS_END_API

#endif
