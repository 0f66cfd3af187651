#include "cli/launch/runtimes.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define LUA_BOOT(variable)                                                                         \
    { variable, "@ROOT/lua/boot.lua", INJECT_REPLACE, NULL }

static const injection lua_injections[] = {LUA_BOOT("LUA_INIT"),     LUA_BOOT("LUA_INIT_5_2"),
                                           LUA_BOOT("LUA_INIT_5_3"), LUA_BOOT("LUA_INIT_5_4"),
                                           LUA_BOOT("LUA_INIT_5_5"), {0}};
static const injection luajit_injections[] = {LUA_BOOT("LUA_INIT"), {0}};
/* RUBYOPT is split at spaces, so the folder cannot go in it. */
static const injection ruby_injections[] = {{"RUBYLIB", "ROOT/ruby", INJECT_LAST, ":"},
                                            {"RUBYOPT", "-rvmscope/boot", INJECT_LAST, " "},
                                            {0}};
static const injection python_injections[] = {{"PYTHONPATH", "ROOT/python/boot", INJECT_FIRST, ":"},
                                              {0}};

const runtime runtimes[] = {
    {"lua", "lua/boot.lua", "lua(-?5\\.?\\d)?", "-e", "-[el]", "--?", "-E", lua_injections},
    {"luajit", "lua/boot.lua", "luajit(-?2[-.\\w]*)?", "-e", "-[elj]", "--?", "-E",
     luajit_injections},
    {"ruby", "ruby/vmscope/boot.rb", "ruby[\\d.]*", "-e",
     "-[a-z]*[eIrCE]|--(disable|enable|encoding)", "--?", "--disable[-=](.*,)?(rubyopt|all)(,.*)?",
     ruby_injections},
    {"python", "python/boot/sitecustomize.py", "python(3[\\d.]*t?)?", "-c", "-[WX]",
     "--?|-[bBdEiIOPqsSuvx]*[cm].*", "-[bBdiOPqsuvx]*[EIS].*", python_injections},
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

static char *bypass_in_words(char *const *words) {
    while (*words && !runtime_of(*words))
        words++;
    if (!*words)
        return NULL;
    const runtime *found = runtime_of(*words);
    for (char *const *word = words + 1; *word && **word == '-'; word++) {
        const char *name = *word;
        const char *value = word[1] && matches(found->option_with_value, name) ? *++word : NULL;
        g_autofree char *option = g_strjoin("=", name, value, NULL);
        if (matches(found->bypass_option, option))
            return g_strjoin(" ", *words, option, NULL);
        if (matches(found->last_option, name))
            break;
    }
    return NULL;
}

static char *bypass_in_script(const char *program) {
    g_autofree char *path = g_find_program_in_path(program);
    FILE *script = path ? fopen(path, "re") : NULL;
    if (!script)
        return NULL;
    char line[256];
    g_auto(GStrv) words = NULL;
    if (fgets(line, sizeof line, script) && g_str_has_prefix(line, "#!"))
        g_shell_parse_argv(line + strlen("#!"), NULL, &words, NULL);
    fclose(script);
    return words ? bypass_in_words(words) : NULL;
}

char *runtime_find_bypass(char *const *command) {
    char *found = bypass_in_words(command);
    return found ? found : bypass_in_script(command[0]);
}
