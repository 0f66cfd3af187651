#include "symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

/* Cython writes each package and class as its length and its name, and then the function's name,
 * which may have a serial number before it. */
static char *demangle_cython(const char *symbol) {
    g_auto(GStrv) parts = g_regex_split_simple(
        "^(?:__pyx_fuse_[0-9_]+?)?__pyx_(?:f|pf|pw|gb)_(?=[0-9])", symbol, G_REGEX_RAW, 0);
    if (!parts[0] || !parts[1])
        return NULL;
    GString *name = g_string_new(NULL);
    char *rest = parts[1];
    while (g_ascii_isdigit(*rest)) {
        guint64 length = g_ascii_strtoull(rest, &rest, 10);
        if (length >= strlen(rest) || rest[length] != '_' || !rest[length + 1])
            break;
        g_string_append_printf(name, "%.*s.", (int)length, rest);
        rest += length + 1;
    }
    return g_string_free(g_string_append(name, rest), FALSE);
}

char *demangle_symbol(const char *symbol) {
    /* These end a symbol's version, and the name of a part or copy that the compiler made. */
    g_autofree char *whole = g_strndup(symbol, strcspn(symbol, "@"));
    char *plain = cplus_demangle(whole, DMGL_AUTO | DMGL_ANSI);
    char *name = g_strdup(plain);
    free(plain);
    if (name)
        return name;
    whole[*whole ? 1 + strcspn(whole + 1, ".") : 0] = '\0';
    name = demangle_cython(whole);
    return name ? name : g_steal_pointer(&whole);
}
