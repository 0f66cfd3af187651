#include "read/runtimes.h"

#include <glib.h>
#include <string.h>

/* Raku installs a module's source under a name that is a SHA-1. */
static bool is_installed_for_raku(const char *file) {
    enum { DIGITS = 40 };
    const char *folder = g_strrstr(file, "sources/");
    return (folder && strspn(folder + strlen("sources/"), "0123456789ABCDEFabcdef") == DIGITS) ||
           (g_str_has_prefix(file, "src/") && g_str_has_suffix(file, ".nqp"));
}

static const runtime_traits runtimes[RUNTIME_FAMILIES] = {
    [RUNTIME_LUA] = {.name_prefix = "Lua 5",
                     .collects_when_doubled = true,
                     .hooks_stop_compiler = true,
                     .lacks_inline_caches = true},
    [RUNTIME_LUAJIT] = {.name_prefix = "LuaJIT ",
                        .collects_when_doubled = true,
                        .hooks_stop_compiler = true},
    [RUNTIME_PYTHON] = {.name_prefix = "Python ",
                        /* Templates of Sphinx and its themes, where Debian puts them. */
                        .library_prefixes = {"/usr/share/sphinx"},
                        .string_file = "<string>",
                        .global_lock = "GIL",
                        .counts_references = true,
                        .hooks_stop_compiler = true},
    [RUNTIME_RUBY] = {.name_prefix = "Ruby ",
                      .global_lock = "GVL",
                      .frees_omit_buffers = true,
                      .hooks_stop_compiler = true,
                      .invalidates_blocks = true},
    [RUNTIME_HOTSPOT] = {.name_prefix = "HotSpot ",
                         .library_prefixes = {"java/", "javax/", "jdk/", "sun/", "com/sun/"},
                         .main_thread = "main",
                         .main_function = "*.main",
                         .marks_idle_waits = true,
                         .fills_its_heap = true,
                         .keeps_old_garbage = true,
                         .deoptimises = true,
                         .rebuilds_frames = true,
                         .inlines_by_type = true},
    [RUNTIME_MOAR] = {.name_prefix = "MoarVM ",
                      .library_prefixes = {"SETTING::", "NQP::", "gen/moar/"},
                      .is_library_path = is_installed_for_raku,
                      .main_function = "MAIN",
                      .marks_idle_waits = true,
                      .keeps_old_garbage = true,
                      .deoptimises = true},
};

runtime_family runtime_family_named(const char *runtime) {
    for (runtime_family family = RUNTIME_OTHER + 1; family < RUNTIME_FAMILIES; family++)
        if (g_str_has_prefix(runtime, runtimes[family].name_prefix))
            return family;
    return RUNTIME_OTHER;
}

const runtime_traits *runtime_traits_of(runtime_family family) { return &runtimes[family]; }

bool runtime_is_library_path(runtime_family family, const char *file) {
    const runtime_traits *traits = &runtimes[family];
    for (size_t i = 0; i < G_N_ELEMENTS(traits->library_prefixes); i++)
        if (traits->library_prefixes[i] && g_str_has_prefix(file, traits->library_prefixes[i]))
            return true;
    return (traits->is_library_path && traits->is_library_path(file)) ||
           g_str_has_prefix(file, "<internal:");
}
