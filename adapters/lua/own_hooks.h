/* Tells the adapter's hooks from the program's. The modules that set hooks lie below those that
 * define them, and know them only from here. */
#ifndef VML_OWN_HOOKS_H
#define VML_OWN_HOOKS_H

#include "layout.h"

#define SWAP_IF_SAME(field, old, new)                                                              \
    __atomic_compare_exchange_n(&(field), &(old), new, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

typedef struct vml_hook_set {
    lua_Hook direct, general; /* Either has a coroutine to itself. */
    lua_Hook shared;          /* It also calls the program's hook. */
    lua_Hook borrowed;        /* It hears the one event for which a hook was borrowed. */
} vml_hook_set;

/* Written once, before any state is recorded or any hook is borrowed. */
extern vml_hook_set vml_own_hooks __attribute__((visibility("hidden")));

/* True if the program has no hook of its own on a coroutine that has `hook`, which may be NULL. */
static inline bool vml_hook_is_exclusive(lua_Hook hook) {
    return !hook || hook == vml_own_hooks.direct || hook == vml_own_hooks.general;
}

static inline bool vml_hook_is_own(lua_Hook hook) {
    return hook && (vml_hook_is_exclusive(hook) || hook == vml_own_hooks.shared);
}

#endif
