/* Small ids for functions, labels and tiers.
 *
 * Ids belong to the process. They need no recording, outlive every recording and survive fork, so
 * a VM can keep them in its own objects. Text is copied, may hold any byte but NUL, and is cut at
 * 4,096 bytes. These functions take a short lock and never call back into the VM. */
#ifndef VMSCOPE_NAMES_H
#define VMSCOPE_NAMES_H

#include "base.h"

VMS_BEGIN_API

typedef uint32_t vms_fn;    /* A function: its code, never a closure or an address. 0 is none. */
typedef uint32_t vms_label; /* A piece of text: a type, a reason, a lock's name. 0 is none. */
typedef uint32_t vms_tier;  /* How a frame executes. */

typedef enum vms_kind {
    VMS_KIND_SCRIPT,
    VMS_KIND_NATIVE,
    VMS_KIND_PHASE, /* Work of the runtime itself, such as collecting or compiling. */
    VMS_KIND_REGION /* A span that the profiled program names. */
} vms_kind;

/* Functions that exist in every profile. All are phases. */
enum {
    VMS_FN_PROFILER = 1, /* "(profiler)": the profiler's own cost, which shares leave out. */
    VMS_FN_GC,           /* "(gc)" */
    VMS_FN_COMPILE,      /* "(compile)" */
    VMS_FN_UNKNOWN,      /* "(unknown)": an address or a function that could not be named. */
    VMS_FN_TRUNCATED,    /* "(truncated)": stands for callers that a limit cut off. */
    VMS_FN_UNSAMPLED     /* "(unsampled)": time for which no sample arrived. */
};

/* Categories for objects whose type is not known. */
enum {
    VMS_LABEL_CODE = 1,
    VMS_LABEL_STRINGS,
    VMS_LABEL_BYTES,
    VMS_LABEL_WORDS,
    VMS_LABEL_MUTABLE_WORDS,
    VMS_LABEL_MUTABLE_BYTES,
    VMS_LABEL_UNKNOWN
};

enum {
    VMS_TIER_INTERP,
    VMS_TIER_SPEC,
    VMS_TIER_SPEC_INLINED,
    VMS_TIER_JIT,
    VMS_TIER_JIT_INLINED,
    VMS_TIER_NATIVE, /* C code: a native function, or one that a sampled frame has called. */
    VMS_TIER_UNKNOWN /* The VM has several tiers and cannot tell which one ran. */
};

/* The id of the function with these four properties; the same four give the same id. `file` may
 * be NULL and `line` 0. Past 2,097,152 functions, or without memory, gives VMS_FN_UNKNOWN and
 * counts the loss. So do regions past a recording's first 10,000, which share one id. */
VMS_API vms_fn vms_fn_intern(vms_kind kind, const char *name, const char *file, uint32_t line)
    VMS_OR(0);

/* A native function named by the symbol at `address`, or else by its library and offset. */
VMS_API vms_fn vms_fn_from_symbol(const void *address) VMS_OR(0);

typedef struct vms_symbol {
    uintptr_t library_start;
    uintptr_t start;   /* 0 if the library exports no symbol there. */
    char library[256]; /* Without its folder. */
    char name[512];
} vms_symbol;

/* What is at `address`; false if it is in no library and not in the program. Unlike dladdr, this
 * and vms_fn_from_symbol never wait for a library's constructors, so name_stack may use them. */
VMS_API bool vms_symbol_find(const void *address, vms_symbol *symbol) VMS_OR(false);

/* A fresh id for a function that cannot be named yet. */
VMS_API vms_fn vms_fn_reserve(vms_kind kind) VMS_OR(0);

/* Names a function, or renames it; built-in ones keep their names. The last name applies to the
 * whole profile, and functions that end up alike are shown as one. vms_fn_intern keeps finding an
 * id by its first description. */
VMS_API void vms_fn_describe(vms_fn fn, const char *name, const char *file,
                             uint32_t line) VMS_OR_NOTHING;

typedef struct vms_fn_info {
    const char *name; /* NULL until described. The texts last as long as the process. */
    const char *file; /* NULL when there is none. */
    uint32_t line;
    vms_kind kind;
} vms_fn_info;

static inline vms_fn_info vms__no_fn_info(void) {
    vms_fn_info none = {NULL, NULL, 0, VMS_KIND_SCRIPT};
    return none;
}

/* The current description of `fn`; all zero for an id that was never given out. */
VMS_API vms_fn_info vms_fn_get(vms_fn fn) VMS_OR(vms__no_fn_info());

/* Labels have the same three functions as functions do: intern, reserve and describe. Past
 * 2,097,152 labels the first two give VMS_LABEL_UNKNOWN. */
VMS_API vms_label vms_label_intern(const char *text) VMS_OR(0);
VMS_API vms_label vms_label_reserve(void) VMS_OR(0);
VMS_API void vms_label_describe(vms_label label, const char *text) VMS_OR_NOTHING;

/* What a tier is. One with neither of the first two is a plain interpreter. */
enum {
    VMS_TRAIT_COMPILED = 1 << 0,    /* It runs machine code that the VM made. */
    VMS_TRAIT_SPECIALISED = 1 << 1, /* It interprets code that the VM has rewritten. */
    VMS_TRAIT_INLINED = 1 << 2      /* Its frames are part of their caller's code. */
};

/* A tier of the VM's own, with these VMS_TRAIT_ flags. Views and findings go by the traits, and
 * only show the name. A name that is known already, built in or not, gives that tier with the
 * traits that it has. Past 64 gives VMS_TIER_UNKNOWN. */
VMS_API vms_tier vms_tier_define(const char *name, uint32_t traits) VMS_OR(0);

/* The same, with VMS_TRAIT_COMPILED. */
VMS_API vms_tier vms_tier_intern(const char *name) VMS_OR(0);

VMS_END_API

#endif
