/* The loader: the library that `vmscope run` preloads into every process of a command.
 *
 * Most of those have no runtime. In them it must cost next to nothing and print nothing, so it does
 * its work only when a runtime calls one of the functions that it stands in for.
 *
 * A `caller` is any address in the object that holds or uses a runtime. Through it the loader also
 * reaches a runtime that was opened with RTLD_LOCAL. Unless it says otherwise, a function here may
 * allocate and take the dynamic linker's lock. */
#ifndef VMSCOPE_LOADER_H
#define VMSCOPE_LOADER_H

#include <stdbool.h>
#include <stddef.h>

#define LOADER_EXPORT __attribute__((visibility("default")))

/* What follows `start` in `text`, or NULL if it does not begin so. An allocator or a sanitizer may
 * ask for a variable before it can serve a call of its own, so this calls nothing. */
const char *loader_after(const char *start, const char *text);

/* The entry "NAME=value" in `environment`, or NULL. Safe in a signal handler. */
char *const *loader_entry(char *const *environment, const char *name);

/* The value that the process really has, which getenv may not give. Safe in a signal handler. */
const char *loader_variable(const char *name);

static inline bool loader_is_under_run(void) { return loader_variable("VMSCOPE_RUN"); }

/* What `name` would mean to `caller` if the loader were not there, or NULL. A NULL `caller` stands
 * for the main program. */
void *loader_symbol(const void *caller, const char *name);

/* True if the object that `caller` is in has the definition of `name` itself. */
bool loader_object_defines(const void *caller, const char *name);

/* The segment with the constants of the object that `inside` is in, or NULL. */
const char *loader_constants(const void *inside, size_t *size);

/* True if the constants of the object that `inside` is in have `text`. It reads them all. */
bool loader_object_has_text(const void *inside, const char *text);

typedef enum loader_language {
    LOADER_LUA,
    LOADER_LUAJIT,
    LOADER_RUBY,
    LOADER_PYTHON,
    LOADER_MOAR,
    LOADER_JVM
} loader_language;

typedef struct loader_runtime {
    loader_language language;
    char title[32];     /* Such as "Lua 5.3". */
    char adapter[48];   /* Under an adapter root, such as "lua/5.3/vmscope.so". */
    const char *oldest; /* NULL if this version is supported, or else the first that is. */
    const void *inside; /* An address in the runtime's own object. */
    bool is_too_new;    /* No adapter can be built for it. */
} loader_runtime;

/* Finds the runtime that `caller` can reach, or with NULL the first in the process. It only looks:
 * it loads nothing, and reads no variable. */
bool loader_identify(const void *caller, loader_runtime *runtime);

/* As loader_identify, for one language. Lua and LuaJIT count as one. */
bool loader_identify_as(loader_language language, const void *caller, loader_runtime *runtime);

/* Looks for `name` in each folder of VMSCOPE_ADAPTERS. `path` has room for PATH_MAX bytes. */
bool loader_find_file(const char *name, char *path);

/* Puts the object that `inside` is in into the global scope. */
void loader_make_global(const void *inside);

/* As loader_find_file, for a boot script. If it is missing, that has been reported. */
bool loader_find_script(const char *name, char *path);

/* A handle for dlsym, which stays open. NULL if this process cannot be recorded, and the reason has
 * then been reported. A runtime in a local scope is made global, for the adapter to link with. */
void *loader_open_adapter(const loader_runtime *runtime);

/* Has the summary say "NAME was not recorded: " and this text, which gives the reason and
 * what to do, and has no full stop at its end. If `vmscope run` is out of reach, the line goes to
 * standard error. Keeps errno. */
void loader_missed(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* As loader_missed, for a program that is about to start with `environment`. The process may have
 * no runtime, so this never prints. It neither allocates nor locks. */
void loader_missed_program(const char *file, char *const *environment, const char *reason);

/* Looks up what exec will need. Once an adapter is at work, a look-up takes locks of the
 * recorder's, which a signal handler or a child of vfork must not. */
void loader_prepare_for_exec(void);

/* For when a Lua state has been taken in another way: LUA_INIT will not lead to boot.lua. */
void loader_withhold_lua_init(void);

#endif
