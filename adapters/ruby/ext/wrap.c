#include "wrap.h"

#include <string.h>

#define ALIAS_PREFIX "__vmscope_"

bool wrap_is_original(ID method) {
    const char *name = rb_id2name(method);
    return name && strncmp(name, ALIAS_PREFIX, strlen(ALIAS_PREFIX)) == 0;
}

ID wrap(VALUE klass, const char *name, wrap_method replacement) {
    ID method = rb_intern(name), alias = rb_intern_str(rb_sprintf(ALIAS_PREFIX "%s", name));
    ID is_private = rb_intern("private_method_defined?");
    if (RTEST(rb_funcall(klass, is_private, 2, ID2SYM(alias), Qfalse)))
        return alias;
    bool was_private = RTEST(rb_funcall(klass, is_private, 1, ID2SYM(method)));
    VALUE verbose = ruby_verbose;
    ruby_verbose = Qnil;
    rb_alias(klass, alias, method);
    rb_funcall(klass, rb_intern("private"), 1, ID2SYM(alias));
    rb_ext_ractor_safe(true);
    if (was_private)
        rb_define_private_method(klass, name, replacement, -1);
    else
        rb_define_method(klass, name, replacement, -1);
    rb_ext_ractor_safe(false);
    ruby_verbose = verbose;
    return alias;
}

typedef struct call {
    ID original;
    int count;
    const VALUE *arguments;
    VALUE self;
} call;

static VALUE perform(VALUE pointer) {
    const call *wanted = (const call *)pointer;
    return rb_block_call_kw(wanted->self, wanted->original, wanted->count, wanted->arguments, NULL,
                            Qnil, rb_keyword_given_p());
}

VALUE wrap_call(ID original, int count, const VALUE *arguments, VALUE self) {
    return vm_untraced(perform, (VALUE) & (call){original, count, arguments, self});
}
