#include "cli/launch/runtimes.h"

#include <stdbool.h>

static const char lua_question[] =
    "print(((jit and jit.version or _VERSION):gsub('^(%S+) (%d+%.%d+).*', '%1\\n%2\\n')))";
static const char ruby_question[] =
    "require 'rbconfig'; puts RUBY_ENGINE == 'ruby' ? 'Ruby' : RUBY_ENGINE, "
    "RUBY_VERSION[/\\d+.\\d+/], RbConfig::CONFIG['rubyhdrdir'].to_s + '/ruby.h'";
static const char python_question[] =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "import platform, sysconfig\n"
    "flags = getattr(sys, 'abiflags', '')\n"
    "print('a debug build of ' * ('d' in flags) + 'free-threaded ' * ('t' in flags)\n"
    "      + platform.python_implementation().replace('CPython', 'Python'))\n"
    "print('%d.%d' % sys.version_info[:2])\n"
    "print(sysconfig.get_path('include') + '/Python.h')\n";
static const char raku_question[] =
    "say $*VM.name eq 'moar' ?? 'MoarVM' !! \"Raku on $*VM.name()\"; say $*VM.config<version>; "
    "say $*VM.config<prefix> ~ '/include/moar/moar.h'";

static const known_runtime runtimes[] = {
    {"lua", "lua(-?5\\.?\\d)?", {"-e", ""}, lua_question, .adapter_file = "vmscope.so"},
    {"luajit", "luajit(-?2[-.\\w]*)?", {"-e", ""}, lua_question, .adapter_file = "vmscope.so"},
    {"ruby", "ruby[\\d.]*", {"-e", ""}, ruby_question, .adapter_file = "vmscope_native.so"},
    {"python", "python(3[\\d.]*t?)?", {"-c", ""}, python_question, .adapter_file = "_vmscope.so"},
    {"moar",
     "raku(do(-m)?)?",
     {"-e", ""},
     raku_question,
     .adapter_file = "vmscope.so",
     .no_attach = "MoarVM can only be recorded from its start. Start it with 'vmscope run', "
                  "and add --paused --signal USR2 to record later",
     .no_dump = "vmscope has no way to read its stacks from outside"},
    {"jvm",
     "java",
     {"-version"},
     .adapter_file = "vmscope.so",
     .no_dump = "vmscope has no way to read its stacks from outside. The JDK's 'jcmd PID "
                "Thread.print' prints them"},
    {0}};

static bool matches(const char *pattern, const char *word) {
    g_autofree char *whole = g_strdup_printf("^(?:%s)$", pattern);
    return g_regex_match_simple(whole, word, G_REGEX_RAW | G_REGEX_DOTALL, 0);
}

const known_runtime *runtime_of(const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    for (const known_runtime *each = runtimes; each->name; each++)
        if (*name == *each->executable_pattern && matches(each->executable_pattern, name))
            return each;
    return NULL;
}

const known_runtime *runtime_named(const char *name) {
    const known_runtime *each = runtimes;
    while (!g_str_equal(each->name, name))
        each++;
    return each;
}
