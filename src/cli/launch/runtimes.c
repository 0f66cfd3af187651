#include "cli/launch/runtimes.h"

#include <stdbool.h>

static const runtime runtimes[] = {{"lua", "lua(-?5\\.?\\d)?", "-e"},
                                   {"luajit", "luajit(-?2[-.\\w]*)?", "-e"},
                                   {"ruby", "ruby[\\d.]*", "-e"},
                                   {"python", "python(3[\\d.]*t?)?", "-c"},
                                   {0}};

static bool matches(const char *pattern, const char *word) {
    g_autofree char *whole = g_strdup_printf("^(?:%s)$", pattern);
    return g_regex_match_simple(whole, word, G_REGEX_RAW | G_REGEX_DOTALL, 0);
}

const runtime *runtime_of(const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    for (const runtime *each = runtimes; each->name; each++)
        if (g_str_has_prefix(name, each->name) && matches(each->executable_pattern, name))
            return each;
    return NULL;
}
