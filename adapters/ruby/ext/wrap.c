#include "wrap.h"

#include <string.h>

#define ALIAS_PREFIX "__vmscope_"

static VALUE method_of(VALUE klass, const char *name) {
    return rb_funcall(klass, rb_intern("instance_method"), 1, ID2SYM(rb_intern(name)));
}

wrap_function wrap_function_of(VALUE klass, const char *name, int arity) {
    return (wrap_function){.nullary = vm_c_function_of(method_of(klass, name), arity)};
}

static void define(VALUE klass, const char *name, int arity, wrap_function function) {
    bool is_private =
        RTEST(rb_funcall(klass, rb_intern("private_method_defined?"), 1, ID2SYM(rb_intern(name))));
    VALUE verbose = ruby_verbose;
    ruby_verbose = Qnil;
    rb_ext_ractor_safe(true);
    (is_private ? rb_define_private_method : rb_define_method)(klass, name, function.nullary,
                                                               arity);
    rb_ext_ractor_safe(false);
    ruby_verbose = verbose;
}

void wrap(VALUE klass, const char *name, int arity, wrap_function replacement,
          wrap_function *original) {
    wrap_function found = wrap_function_of(klass, name, arity);
    if (!found.nullary || (original->nullary && original->nullary != found.nullary))
        return;
    *original = found;
    define(klass, name, arity, replacement);
}

void wrap_replace(VALUE klass, const char *name, int arity, wrap_function replacement) {
    if (rb_method_basic_definition_p(klass, rb_intern(name)))
        define(klass, name, arity, replacement);
}

bool wrap_is_alias(ID method) {
    const char *name = rb_id2name(method);
    return name && strncmp(name, ALIAS_PREFIX, strlen(ALIAS_PREFIX)) == 0;
}

ID wrap_with_alias(VALUE klass, const char *name, wrap_variadic replacement) {
    ID alias = rb_intern_str(rb_sprintf(ALIAS_PREFIX "%s", name));
    if (RTEST(rb_funcall(klass, rb_intern("private_method_defined?"), 2, ID2SYM(alias), Qfalse)))
        return alias;
    rb_alias(klass, alias, rb_intern(name));
    rb_funcall(klass, rb_intern("private"), 1, ID2SYM(alias));
    define(klass, name, -1, (wrap_function){.variadic = replacement});
    return alias;
}

typedef struct call {
    ID alias;
    int count;
    const VALUE *arguments;
    VALUE self;
} call;

static VALUE perform(VALUE pointer) {
    const call *wanted = (const call *)pointer;
    return rb_block_call_kw(wanted->self, wanted->alias, wanted->count, wanted->arguments, NULL,
                            Qnil, rb_keyword_given_p());
}

VALUE wrap_call_alias(ID alias, int count, const VALUE *arguments, VALUE self) {
    return vm_untraced(perform, (VALUE) & (call){alias, count, arguments, self});
}
