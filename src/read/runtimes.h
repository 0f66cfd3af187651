/* What the command knows about each runtime when it reads a profile. Code elsewhere asks for a
 * trait, and does not name a runtime. The advice in findings has a table of its own, in
 * analyze/findings_advice.c. */
#ifndef VMSCOPE_READ_RUNTIMES_H
#define VMSCOPE_READ_RUNTIMES_H

#include <stdbool.h>

typedef enum runtime_family {
    RUNTIME_OTHER,
    RUNTIME_LUA,
    RUNTIME_LUAJIT,
    RUNTIME_PYTHON,
    RUNTIME_RUBY,
    RUNTIME_HOTSPOT,
    RUNTIME_MOAR,
    RUNTIME_FAMILIES
} runtime_family;

/* A runtime that has no row is taken to have NULL and false throughout. */
typedef struct runtime_traits {
    const char *name_prefix; /* How the name in its profiles begins. */

    /* How the paths of library code begin that is in none of the profile's library folders. */
    const char *library_prefixes[6];
    bool (*is_library_path)(const char *file); /* For paths that no prefix describes. */
    const char *string_file; /* The file that it gives code which was compiled from a string. */

    const char *main_thread;   /* The name of the program's thread, if that is not the first. */
    const char *main_function; /* A glob for a function that starts the program. */
    const char *global_lock;   /* What its users call the global lock. */
    bool marks_idle_waits;     /* Its adapter marks the waits of pools and servers as idle. */

    /* It takes all the heap that it is allowed. So its resident size says nothing about the
     * program, and every census but the last holds garbage. */
    bool fills_its_heap;
    bool keeps_old_garbage;     /* Garbage piles up in the old generation over minor collections. */
    bool counts_references;     /* What dies young never reaches its collector. */
    bool collects_when_doubled; /* It collects whenever the heap has doubled. */
    bool frees_omit_buffers; /* A free reports fewer bytes than a census counts for the object. */

    bool hooks_stop_compiler; /* It compiles less while calls or types are recorded. */
    bool deoptimises;         /* Leaving compiled code is an exception, and not an everyday exit. */
    bool rebuilds_frames;     /* A deoptimisation costs far more than a side exit would. */
    bool invalidates_blocks;  /* It throws code away in small pieces, even in a healthy program. */
    bool inlines_by_type;     /* A call that sees many types is not inlined. */
    bool lacks_inline_caches; /* An operation costs the same however many types it sees. */
} runtime_traits;

/* `runtime` is the name and version that a profile gives. */
runtime_family runtime_family_named(const char *runtime);
const runtime_traits *runtime_traits_of(runtime_family family);

/* Whether a source file is library code by its path alone, whatever folders the profile names. */
bool runtime_is_library_path(runtime_family family, const char *file);

#endif
