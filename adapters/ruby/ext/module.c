/* VMScope::Native: the methods that lib/vmscope.rb is built on. */
#include "control.h"
#include "headroom.h"
#include "jit.h"
#include "objects.h"
#include "regions.h"
#include "vm_fiber.h"

static VALUE error_class(void) { return rb_path2class("VMScope::Error"); }

static VALUE check(vms_status status) {
    if (status != VMS_OK)
        rb_raise(error_class(), "%s", vms_error());
    return Qnil;
}

static vms_recording *latest_recording(void) {
    if (!session.recording)
        rb_raise(error_class(), "no recording has been started");
    return session.recording;
}

static VALUE prepare(VALUE self) {
    static bool prepared;
    (void)self;
    if (!prepared && !(vm_check(prepare) && vm_fiber_check()))
        rb_raise(error_class(), "this build of Ruby has other internal structures than the adapter "
                                "was built for; rebuild it with `vmscope build-adapter`");
    if (!prepared)
        control_init();
    prepared = true;
    return Qnil;
}

static VALUE start_under_command(VALUE self) {
    (void)self;
    return control_start(NULL) == VMS_OK ? Qtrue : Qfalse;
}

/* `pairs` holds each option's name and then its value, as Strings without NUL. */
static VALUE start(VALUE self, VALUE pairs) {
    (void)self;
    Check_Type(pairs, T_ARRAY);
    for (long at = 0; at < RARRAY_LEN(pairs); at++)
        rb_string_value_cstr((volatile VALUE[]){rb_str_to_str(RARRAY_AREF(pairs, at))});
    vms_options *options = vms_options_new();
    vms_status status = options ? VMS_OK : VMS_NO_MEMORY;
    for (long at = 0; status == VMS_OK && at + 1 < RARRAY_LEN(pairs); at += 2)
        status = vms_options_set(options, RSTRING_PTR(RARRAY_AREF(pairs, at)),
                                 RSTRING_PTR(RARRAY_AREF(pairs, at + 1)));
    if (status == VMS_OK)
        status = control_start(options);
    vms_options_free(options);
    return check(status);
}

static VALUE stop(VALUE self) {
    (void)self;
    latest_recording();
    return check(control_stop());
}

static VALUE pause_recording(VALUE self) {
    (void)self;
    control_catch_up();
    return check(vms_pause(latest_recording()));
}

static VALUE resume(VALUE self) {
    (void)self;
    check(vms_resume(latest_recording()));
    control_resumed();
    return Qnil;
}

static VALUE is_recording(VALUE self) {
    (void)self;
    return session.features ? Qtrue : Qfalse;
}

static VALUE is_paused(VALUE self) {
    (void)self;
    return session.features && vms_is_paused(session.recording) ? Qtrue : Qfalse;
}

static VALUE features(VALUE self) {
    (void)self;
    char names[80];
    vms_features recorded = vms_setting_of(session.recording, VMS_SETTING_FEATURES);
    return rb_str_split(rb_usascii_str_new_cstr(vms_features_text(recorded, names, sizeof names)),
                        ", ");
}

static VALUE save(VALUE self, VALUE path) {
    (void)self;
    control_catch_up();
    return check(vms_save(latest_recording(), StringValueCStr(path)));
}

static VALUE census(VALUE self) {
    (void)self;
    objects_prepare_census();
    return check(vms_census(latest_recording()));
}

static VALUE text_or_nil(const char *text) { return text ? rb_utf8_str_new_cstr(text) : Qnil; }

static void add_result(void *rows, const vms_result *result) {
    static const char *const kinds[] = {"script", "native", "phase", "region"};
    const vms_fn_info *info = &result->info;
    rb_ary_push((VALUE)rows,
                rb_ary_new_from_args(
                    9, text_or_nil(info->name), text_or_nil(info->file),
                    info->line ? UINT2NUM(info->line) : Qnil, ID2SYM(rb_intern(kinds[info->kind])),
                    ULL2NUM(result->calls), ULL2NUM(result->samples), ULL2NUM(result->raw_self_ns),
                    ULL2NUM(result->allocations), ULL2NUM(result->allocated_bytes)));
}

static VALUE results(VALUE self, VALUE reset) {
    (void)self;
    VALUE rows = rb_ary_new();
    control_catch_up();
    check(vms_results(latest_recording(), RTEST(reset), add_result, (void *)rows));
    return rows;
}

static void write_mark(const void *text) { vms_trace_mark(threads_recorded(), text); }

static VALUE mark(VALUE self, VALUE text) {
    (void)self;
    headroom_call(write_mark, StringValueCStr(text));
    RB_GC_GUARD(text);
    return Qnil;
}

static VALUE enable_trace(VALUE self, VALUE enabled) {
    (void)self;
    return check(vms_trace_enable(latest_recording(), RTEST(enabled)));
}

static VALUE add_library(VALUE self, VALUE folder) {
    (void)self;
    vms_meta(session.recording, "library", StringValueCStr(folder));
    return Qnil;
}

static VALUE note_on_jit(VALUE self, VALUE text) {
    (void)self;
    vms_note(session.recording, session.features & VMS_RECORD_JIT, StringValueCStr(text));
    return Qnil;
}

RUBY_FUNC_EXPORTED void Init_vmscope_native(void) {
    VALUE native = rb_define_module_under(rb_define_module("VMScope"), "Native");
    rb_define_singleton_method(native, "prepare", prepare, 0);
    rb_define_singleton_method(native, "start_under_command", start_under_command, 0);
    rb_define_singleton_method(native, "start", start, 1);
    rb_define_singleton_method(native, "stop", stop, 0);
    rb_define_singleton_method(native, "pause", pause_recording, 0);
    rb_define_singleton_method(native, "resume", resume, 0);
    rb_define_singleton_method(native, "features", features, 0);
    rb_define_singleton_method(native, "save", save, 1);
    rb_define_singleton_method(native, "census", census, 0);
    rb_define_singleton_method(native, "results", results, 1);
    rb_define_singleton_method(native, "enable_trace", enable_trace, 1);
    rb_define_singleton_method(native, "add_library", add_library, 1);
    rb_define_singleton_method(native, "note_on_jit", note_on_jit, 1);
    jit_define_methods(native);

    /* Libraries call these wherever they run. In another Ractor they record nothing. */
    rb_ext_ractor_safe(true);
    rb_define_singleton_method(native, "recording?", is_recording, 0);
    rb_define_singleton_method(native, "paused?", is_paused, 0);
    regions_define_methods(native);
    rb_define_singleton_method(native, "mark", mark, 1);
}
