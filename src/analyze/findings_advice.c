/* Advice that depends on the runtime. */
#include "analyze/findings_rule.h"

const char *say_if_unrecorded(inquiry *in, const model_process *process, vms_features feature,
                              const char *sentence) {
    return process->supported & ~process->features & feature ? say(in, " %s", sentence) : "";
}

#define LUA_ADVICE(code) "Allocate less, or trade memory for time with " code "."

/* From 5.4 the interpreter starts in the generational mode, which ignores the pause. */
static const char *advise_on_lua(const model_process *process) {
    if (g_str_has_prefix(process->runtime, "Lua 5.5"))
        return LUA_ADVICE(
            "collectgarbage(\"incremental\") collectgarbage(\"param\", \"pause\", 400)");
    return g_str_has_prefix(process->runtime, "Lua 5.4")
               ? LUA_ADVICE("collectgarbage(\"incremental\", 400)")
               : LUA_ADVICE("collectgarbage(\"setpause\", 400)");
}

const char *advise_fewer_collections(const model_process *process) {
    switch (process->family) {
    case RUNTIME_PYTHON:
        return "Call gc.freeze() once long-lived data is built, or collect less often with "
               "gc.set_threshold(50000).";
    case RUNTIME_RUBY:
        return "Allocate less, or give the heap more room with RUBY_GC_HEAP_FREE_SLOTS=1000000.";
    case RUNTIME_HOTSPOT:
        return "Allocate less, or give the heap more room with -Xms and -Xmx.";
    case RUNTIME_MOAR:
        return "Allocate less. Variables and arrays of native types, such as int and num, need no "
               "object for each value.";
    case RUNTIME_LUA:
    case RUNTIME_LUAJIT:
        return advise_on_lua(process);
    default:
        return "Allocate less.";
    }
}

const char *advise_shorter_pauses(const model_process *process) {
    switch (process->family) {
    case RUNTIME_PYTHON:
        return "A pause grows with the number of live containers. Keep fewer, or call gc.freeze() "
               "once long-lived data is built.";
    case RUNTIME_HOTSPOT:
        return "Keep fewer live objects, lower -XX:MaxGCPauseMillis, or collect beside the program "
               "with -XX:+UseZGC.";
    case RUNTIME_LUA:
    case RUNTIME_LUAJIT:
        return "A table is marked in one step, so split very large ones, and keep fewer objects.";
    default:
        return "A pause grows with the number of live objects, so keep fewer.";
    }
}
