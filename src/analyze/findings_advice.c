/* Advice that depends on the runtime. */
#include "analyze/findings_rule.h"

const char *say_if_unrecorded(inquiry *in, const model_process *process, vms_features feature,
                              const char *sentence) {
    return process->supported & ~process->features & feature ? say(in, " %s", sentence) : "";
}

#define LUA_ADVICE(code) "Allocate less, or trade memory for time with " code "."

/* Lua's advice depends on its version. From 5.4 the interpreter starts in the generational mode,
 * which ignores the pause. */
static const char *advise_on_lua(const model_process *process) {
    if (g_str_has_prefix(process->runtime, "Lua 5.5"))
        return LUA_ADVICE(
            "collectgarbage(\"incremental\") collectgarbage(\"param\", \"pause\", 400)");
    return g_str_has_prefix(process->runtime, "Lua 5.4")
               ? LUA_ADVICE("collectgarbage(\"incremental\", 400)")
               : LUA_ADVICE("collectgarbage(\"setpause\", 400)");
}

#define SPLIT_TABLES                                                                               \
    "A table is marked in one step, so split very large ones, and keep fewer objects."

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long sentences span several lines.
/* The row of RUNTIME_OTHER stands in wherever another has no sentence. */
static const char *const sentences[RUNTIME_FAMILIES][ADVICE_TOPICS] = {
    [RUNTIME_OTHER] =
        {
            [ADVICE_FEWER_COLLECTIONS] = "Allocate less.",
            [ADVICE_SHORTER_PAUSES] =
                "A pause grows with the number of live objects, so keep fewer.",
            [ADVICE_OUTSIDE_HEAP] =
                "The rest belongs to native code, or is free memory that malloc keeps.",
            [ADVICE_WARMING_UP] = "A short run may be faster with the JIT off.",
            [ADVICE_MANY_TYPES] =
                "Inline caches and compiled code work best with one type. Convert the values "
                "before they get here, or split the function by type.",
        },
    [RUNTIME_LUA] = {[ADVICE_SHORTER_PAUSES] = SPLIT_TABLES},
    [RUNTIME_LUAJIT] = {[ADVICE_SHORTER_PAUSES] = SPLIT_TABLES},
    [RUNTIME_PYTHON] =
        {
            [ADVICE_FEWER_COLLECTIONS] = "Call gc.freeze() once long-lived data is built, or "
                                         "collect less often with gc.set_threshold(50000).",
            [ADVICE_SHORTER_PAUSES] = "A pause grows with the number of live containers. Keep "
                                      "fewer, or call gc.freeze() once long-lived data is built.",
        },
    [RUNTIME_RUBY] =
        {
            [ADVICE_FEWER_COLLECTIONS] =
                "Allocate less, or give the heap more room with RUBY_GC_HEAP_FREE_SLOTS=1000000.",
            [ADVICE_OUTSIDE_HEAP] = "Long strings, arrays and hashes, and native code, take memory "
                                    "outside Ruby's heap.",
            [ADVICE_INTERPRETED] =
                "Ruby compiles a method once it has been called often, and not in the middle of a "
                "loop. Move the body of a long loop into a method of its own.",
        },
    [RUNTIME_HOTSPOT] =
        {
            [ADVICE_FEWER_COLLECTIONS] =
                "Allocate less, or give the heap more room with -Xms and -Xmx.",
            [ADVICE_SHORTER_PAUSES] = "Keep fewer live objects, lower -XX:MaxGCPauseMillis, or "
                                      "collect beside the program with -XX:+UseZGC.",
            [ADVICE_WARMING_UP] = "A short run may be faster with -XX:TieredStopAtLevel=1.",
            [ADVICE_INTERPRETED] =
                "HotSpot never compiles a method of over 8,000 bytes of bytecode, so split a very "
                "long one. Otherwise check for -Xint and -XX:CompileCommand.",
            [ADVICE_MANY_TYPES] =
                "The call is megamorphic, and HotSpot inlines one only while it sees two classes "
                "at most, or one nearly always. Group the objects by class, or give the commonest "
                "class a call of its own.",
        },
    [RUNTIME_MOAR] =
        {
            [ADVICE_FEWER_COLLECTIONS] = "Allocate less. Variables and arrays of native types, "
                                         "such as int and num, need no object for each value.",
            [ADVICE_WARMING_UP] = "A short run may be faster with MVM_SPESH_DISABLE=1.",
            [ADVICE_INTERPRETED] =
                "MoarVM specialises a routine once it is hot, and passes over very long ones. Move "
                "the hot part into a small routine of its own.",
        },
};
// NOLINTEND(bugprone-suspicious-missing-comma)

const char *advice_for(const model_process *process, advice_topic topic) {
    bool is_lua = process->family == RUNTIME_LUA || process->family == RUNTIME_LUAJIT;
    if (is_lua && topic == ADVICE_FEWER_COLLECTIONS)
        return advise_on_lua(process);
    const char *sentence = sentences[process->family][topic];
    return sentence ? sentence : sentences[RUNTIME_OTHER][topic];
}

const char *advise_censuses(inquiry *in, const model_process *process) {
    enum { CENSUSES = 10 };
    double seconds = MAX(0.1, (double)process->duration_ns / 1e9 / CENSUSES);
    if (!(process->supported & VMS_RECORD_LIVE))
        return "Look for a cache or a list that only grows.";
    return say(in, "To see which line's objects pile up, run with --record live --census %.*f.",
               seconds < 1, seconds);
}
