#include "jit.h"

#include "threads.h"

#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static const struct compiler {
    const char *name, *group, *reader, *failure;
} compilers[] = {{"YJIT", "yjit", "runtime_stats", "YJIT could not compile the code"},
                 {"ZJIT", "zjit", "stats", "ZJIT could not compile the code"},
                 {"RJIT", NULL, NULL, NULL},
                 {"MJIT", NULL, NULL, NULL}};

static const struct {
    const char *key, *description, *unit;
} counters[] = {
    {"compile_time_ns", "time spent compiling", "ns"},
    {"profile_time_ns", "time spent profiling types", "ns"},
    {"invalidation_time_ns", "time spent invalidating code", "ns"},
    {"gc_time_ns", "time spent marking and moving what compiled code refers to", "ns"},
    {"compiled_iseq_count", "methods and blocks compiled", "count"},
    {"compiled_block_count", "basic blocks compiled", "count"},
    {"invalidation_count", "basic blocks invalidated", "count"},
    {"side_exit_count", "exits from compiled code to the interpreter", "count"},
    {"code_gc_count", "times that all compiled code was dropped", "count"},
    {"inline_code_size", "machine code generated for usual paths", "bytes"},
    {"outlined_code_size", "machine code generated for rare paths", "bytes"},
    {"code_region_bytes", "memory mapped for machine code", "bytes"},
};

static const struct {
    const char *key, *reason;
} invalidations[] = {
    {"invalidate_method_lookup", "a method was defined or removed"},
    {"invalidate_bop_redefined", "a basic operator was redefined"},
    {"invalidate_ractor_spawn", "a Ractor started"},
    {"invalidate_constant_state_bump", "a constant changed"},
    {"invalidate_constant_ic_fill", "a constant was first looked up"},
    {"invalidate_no_singleton_class", "an object got a singleton class"},
    {"invalidate_ep_escape", "a Proc or a Binding captured local variables"},
    {"invalidate_everything", "tracing was switched on"},
};

/* A JIT is never switched off again. */
static const struct compiler *enabled;
static bool locates_exits;

/* Each statistic's last value, by its ID. */
static vms_map previous;

static VALUE module_of(const struct compiler *compiler) {
    VALUE vm = rb_path2class("RubyVM");
    ID name = rb_intern(compiler->name);
    return rb_const_defined_at(vm, name) ? rb_const_get_at(vm, name) : Qnil;
}

static VALUE ask(VALUE module, const char *method) {
    bool can_answer = !NIL_P(module) && method && rb_respond_to(module, rb_intern(method));
    return can_answer ? rb_funcall(module, rb_intern(method), 0) : Qnil;
}

static VALUE find_enabled(VALUE unused) {
    for (size_t at = 0; !enabled && at < COUNT_OF(compilers); at++) {
        VALUE module = module_of(&compilers[at]);
        if (!RTEST(ask(module, "enabled?")))
            continue;
        enabled = &compilers[at];
        locates_exits = RTEST(ask(module, "trace_exit_locations_enabled?"));
    }
    return unused;
}

const char *jit_name(void) {
    if (!enabled)
        session_run(find_enabled, Qnil);
    return enabled ? enabled->name : "";
}

static void report(vms_jit_event event, uint64_t times, const char *reason) {
    event.size = sizeof event;
    event.fn = event.fn ? event.fn : VMS_FN_UNKNOWN;
    event.count = times;
    event.reason = reason ? vms_label_intern(reason) : 0;
    if (event.kind == VMS_JIT_DEOPT_ONE || event.kind == VMS_JIT_DEOPT_ALL)
        vms_deopt_add(VMS_DEOPT_COUNT, times);
    vms_jit(threads_recorded(), &event);
}

static bool counts_failures(const char *key) {
    return strcmp(key, "failed_iseq_count") == 0 || strcmp(key, "compilation_failure") == 0;
}

/* Which statistics a JIT has depends on its version and its options. */
static uint32_t kinds_told_by(const char *key) {
    for (size_t at = 0; at < COUNT_OF(invalidations); at++)
        if (strcmp(key, invalidations[at].key) == 0)
            return VMS_JIT_BIT(VMS_JIT_DEOPT_ALL);
    return counts_failures(key)                      ? VMS_JIT_BIT(VMS_JIT_ABORT)
           : strcmp(key, "side_exit_count") == 0     ? VMS_JIT_BIT(VMS_JIT_DEOPT_ONE)
           : strcmp(key, "compiled_iseq_count") == 0 ? VMS_JIT_BIT(VMS_JIT_COMPILED)
                                                     : 0;
}

static void report_events(const char *key, uint64_t change) {
    for (size_t at = 0; at < COUNT_OF(invalidations); at++)
        if (strcmp(key, invalidations[at].key) == 0)
            report((vms_jit_event){.kind = VMS_JIT_DEOPT_ALL}, change, invalidations[at].reason);
    if (counts_failures(key))
        report((vms_jit_event){.kind = VMS_JIT_ABORT}, change, enabled->failure);
    if (strncmp(key, "exit_", strlen("exit_")) == 0 && strcmp(key, "exit_from_branch_stub") != 0 &&
        !locates_exits)
        report((vms_jit_event){.kind = VMS_JIT_DEOPT_ONE}, change, key + strlen("exit_"));
}

typedef struct reading {
    bool is_reported;
    uint32_t kinds;
    uint64_t compilations, compile_time_ns;
} reading;

static int take_statistic(VALUE symbol, VALUE value, VALUE argument) {
    reading *taken = (reading *)argument;
    if (!SYMBOL_P(symbol) || !FIXNUM_P(value))
        return ST_CONTINUE;
    ID id = SYM2ID(symbol);
    uint64_t now = FIX2LONG(value), before = vms_map_get(&previous, id, 0);
    uint64_t change = now > before ? now - before : 0;
    const char *key = rb_id2name(id);
    taken->kinds |= kinds_told_by(key);
    if (!vms_map_put(&previous, id, 0, now) || !taken->is_reported)
        return ST_CONTINUE;
    for (size_t at = 0; at < COUNT_OF(counters); at++)
        if (strcmp(key, counters[at].key) == 0)
            vms_count(vms_counter_intern(enabled->group, key, counters[at].description,
                                         counters[at].unit),
                      change);
    if (strcmp(key, "compiled_iseq_count") == 0)
        taken->compilations = change;
    else if (strcmp(key, "compile_time_ns") == 0)
        taken->compile_time_ns = change;
    else if (change)
        report_events(key, change);
    return ST_CONTINUE;
}

static VALUE read_statistics(VALUE is_reported) {
    find_enabled(Qnil);
    VALUE statistics = enabled ? ask(module_of(enabled), enabled->reader) : Qnil;
    reading taken = {.is_reported = RTEST(is_reported) && !vms_is_paused(session.recording)};
    if (RB_TYPE_P(statistics, T_HASH))
        rb_hash_foreach(statistics, take_statistic, (VALUE)&taken);
    if (enabled)
        vms_jit_declare(session.recording, taken.kinds);
    if (taken.compilations)
        report((vms_jit_event){.kind = VMS_JIT_COMPILED, .time_ns = taken.compile_time_ns},
               taken.compilations, NULL);
    return Qnil;
}

void jit_report(void) {
    if (session_records(VMS_RECORD_JIT))
        session_run(read_statistics, Qtrue);
}

void jit_skip(void) {
    if (session_records(VMS_RECORD_JIT))
        session_run(read_statistics, Qfalse);
}

static VALUE name_or_nil(VALUE self) {
    (void)self;
    find_enabled(Qnil);
    return enabled ? rb_usascii_str_new_cstr(enabled->name) : Qnil;
}

static VALUE function_at(VALUE self, VALUE name, VALUE file, VALUE line) {
    (void)self;
    return UINT2NUM(vms_fn_intern(VMS_KIND_SCRIPT, StringValueCStr(name), StringValueCStr(file),
                                  NUM2UINT(line)));
}

/* A nil function is one that the JIT does not name. */
static VALUE side_exits(VALUE self, VALUE times, VALUE reason, VALUE fn, VALUE line) {
    (void)self;
    report((vms_jit_event){.kind = VMS_JIT_DEOPT_ONE,
                           .fn = NIL_P(fn) ? 0 : NUM2UINT(fn),
                           .line = NUM2UINT(line)},
           NUM2ULL(times), StringValueCStr(reason));
    return Qnil;
}

void jit_define_methods(VALUE native) {
    rb_define_singleton_method(native, "jit_name", name_or_nil, 0);
    rb_define_singleton_method(native, "function_at", function_at, 3);
    rb_define_singleton_method(native, "side_exits", side_exits, 4);
}
