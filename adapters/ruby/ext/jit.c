#include "jit.h"

#include "threads.h"

static VALUE count(VALUE self, VALUE group, VALUE name, VALUE description, VALUE unit,
                   VALUE amount) {
    (void)self;
    vms_count(vms_counter_intern(StringValueCStr(group), StringValueCStr(name),
                                 StringValueCStr(description), StringValueCStr(unit)),
              NUM2ULL(amount));
    return Qnil;
}

static VALUE function_at(VALUE self, VALUE name, VALUE file, VALUE line) {
    (void)self;
    return UINT2NUM(vms_fn_intern(VMS_KIND_SCRIPT, StringValueCStr(name), StringValueCStr(file),
                                  NUM2UINT(line)));
}

static VALUE report(vms_jit_event event, VALUE times) {
    event.size = sizeof event;
    event.count = NUM2ULL(times);
    vms_jit(threads_probe(), &event);
    return Qnil;
}

static vms_label reason_of(VALUE text) { return vms_label_intern(StringValueCStr(text)); }

/* A nil function is one that the JIT does not name. */
static VALUE side_exits(VALUE self, VALUE times, VALUE reason, VALUE fn, VALUE line) {
    (void)self;
    vms_deopt_add(VMS_DEOPT_COUNT, NUM2ULL(times));
    return report((vms_jit_event){.kind = VMS_JIT_DEOPT_ONE,
                                  .fn = NIL_P(fn) ? VMS_FN_UNKNOWN : NUM2UINT(fn),
                                  .line = NUM2UINT(line),
                                  .reason = reason_of(reason)},
                  times);
}

static VALUE invalidations(VALUE self, VALUE times, VALUE reason) {
    (void)self;
    vms_deopt_add(VMS_DEOPT_COUNT, NUM2ULL(times));
    return report((vms_jit_event){.kind = VMS_JIT_DEOPT_ALL,
                                  .fn = VMS_FN_UNKNOWN,
                                  .reason = reason_of(reason)},
                  times);
}

static VALUE compilations(VALUE self, VALUE times, VALUE time_ns) {
    (void)self;
    return report((vms_jit_event){.kind = VMS_JIT_COMPILED,
                                  .fn = VMS_FN_UNKNOWN,
                                  .time_ns = NUM2ULL(time_ns)},
                  times);
}

static VALUE failed_compilations(VALUE self, VALUE times, VALUE reason) {
    (void)self;
    return report(
        (vms_jit_event){.kind = VMS_JIT_ABORT, .fn = VMS_FN_UNKNOWN, .reason = reason_of(reason)},
        times);
}

void jit_define_methods(VALUE native) {
    rb_define_singleton_method(native, "count", count, 5);
    rb_define_singleton_method(native, "function_at", function_at, 3);
    rb_define_singleton_method(native, "side_exits", side_exits, 4);
    rb_define_singleton_method(native, "invalidations", invalidations, 2);
    rb_define_singleton_method(native, "compilations", compilations, 2);
    rb_define_singleton_method(native, "failed_compilations", failed_compilations, 2);
}
