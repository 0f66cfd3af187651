#include "frameworks.h"

#include "session.h"
#include "wrap.h"

#include <string.h>

static wrap_function original_inherited;

static bool is_named(VALUE klass, const char *wanted) {
    VALUE name = RB_TYPE_P(klass, T_CLASS) ? rb_class_path_cached(klass) : Qnil;
    return RB_TYPE_P(name, T_STRING) && (size_t)RSTRING_LEN(name) == strlen(wanted) &&
           memcmp(RSTRING_PTR(name), wanted, strlen(wanted)) == 0;
}

static VALUE tell_requests(const char *method, VALUE klass) {
    return rb_funcall(rb_path2class("VMScope::Requests"), rb_intern(method), 1, klass);
}

static VALUE builder_defined(VALUE klass) { return tell_requests("builder_defined", klass); }
static VALUE sinatra_subclassed(VALUE klass) { return tell_requests("sinatra_subclassed", klass); }

static VALUE inherited(VALUE self, VALUE subclass) {
    bool is_recorded = session.features && session_in_main_ractor();
    if (is_recorded &&
        (is_named(subclass, "Rack::Builder") || is_named(subclass, "Puma::Rack::Builder")))
        session_run(builder_defined, subclass);
    else if (is_recorded && is_named(self, "Sinatra::Base"))
        session_run(sinatra_subclassed, subclass);
    return original_inherited.unary(self, subclass);
}

static VALUE wrap_inherited(VALUE unused) {
    wrap(rb_cClass, "inherited", 1, (wrap_function){.unary = inherited}, &original_inherited);
    return unused;
}

void frameworks_watch(void) { session_run(wrap_inherited, Qnil); }
