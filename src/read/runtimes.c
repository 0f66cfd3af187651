#include "read/runtimes.h"

#include <glib.h>
#include <string.h>

runtime_family runtime_family_named(const char *runtime) {
    static const char *const prefixes[] = {
        [RUNTIME_LUA] = "Lua 5",  [RUNTIME_LUAJIT] = "LuaJIT ",   [RUNTIME_PYTHON] = "Python ",
        [RUNTIME_RUBY] = "Ruby ", [RUNTIME_HOTSPOT] = "HotSpot ", [RUNTIME_MOAR] = "MoarVM "};
    for (runtime_family family = RUNTIME_LUA; family < G_N_ELEMENTS(prefixes); family++)
        if (g_str_has_prefix(runtime, prefixes[family]))
            return family;
    return RUNTIME_OTHER;
}

/* A repository keeps a module's source under a SHA-1. */
static bool is_installed_for_raku(const char *file) {
    enum { DIGITS = 40 };
    const char *folder = g_strrstr(file, "sources/");
    return (folder && strspn(folder + strlen("sources/"), "0123456789ABCDEFabcdef") == DIGITS) ||
           (g_str_has_prefix(file, "src/") && g_str_has_suffix(file, ".nqp"));
}

bool runtime_has_built_in(runtime_family family, const char *file) {
    static const struct {
        runtime_family family;
        const char *prefix;
    } built_in[] = {{RUNTIME_HOTSPOT, "java/"},    {RUNTIME_HOTSPOT, "javax/"},
                    {RUNTIME_HOTSPOT, "jdk/"},     {RUNTIME_HOTSPOT, "sun/"},
                    {RUNTIME_HOTSPOT, "com/sun/"}, {RUNTIME_MOAR, "SETTING::"},
                    {RUNTIME_MOAR, "NQP::"},       {RUNTIME_MOAR, "gen/moar/"}};
    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
        if (built_in[i].family == family && g_str_has_prefix(file, built_in[i].prefix))
            return true;
    if (family == RUNTIME_MOAR && is_installed_for_raku(file))
        return true;
    return g_str_has_prefix(file, "<internal:");
}
