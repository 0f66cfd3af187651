#include "names.h"

#include <ctype.h>
#include <string.h>

static char text[4097];
static size_t length;

static void add_bytes(const char *bytes, size_t count) {
    for (size_t at = 0; at < count && length < sizeof text - 1; at++)
        text[length++] = bytes[at] ? bytes[at] : '?';
    text[length] = '\0';
}

static void add(const char *words) { add_bytes(words, strlen(words)); }

static void add_string(VALUE string) {
    if (RB_TYPE_P(string, T_STRING))
        add_bytes(RSTRING_PTR(string), RSTRING_LEN(string));
    else
        add("(unknown)");
}

/* A class inside an anonymous module has an address in its name, which no two runs share. */
static void drop_addresses(size_t from) {
    for (char *start; (start = strstr(text + from, ":0x"));) {
        char *end = start + 3;
        while (isxdigit((unsigned char)*end))
            end++;
        memmove(start, end, strlen(end) + 1);
        length -= end - start;
    }
}

static bool is_module(VALUE object) {
    return RB_TYPE_P(object, T_CLASS) || RB_TYPE_P(object, T_MODULE);
}

static bool is_singleton(VALUE klass) {
    return RB_TYPE_P(klass, T_CLASS) && RB_FL_TEST_RAW(klass, RUBY_FL_SINGLETON);
}

static VALUE attached_to(VALUE singleton) {
#if RUBY_SINCE(3, 2)
    return rb_class_attached_object(singleton);
#else
    return rb_attr_get(singleton, rb_intern("__attached__"));
#endif
}

static void add_plain_class(VALUE klass) {
    VALUE name = is_module(klass) && !is_singleton(klass) ? rb_class_path_cached(klass) : Qnil;
    size_t start = length;
    if (RTEST(name))
        add_string(name);
    else
        add(RB_TYPE_P(klass, T_MODULE) ? "#<Module>" : "#<Class>");
    drop_addresses(start);
}

static void add_receiver(VALUE singleton) {
    VALUE object = attached_to(singleton);
    if (is_module(object)) {
        add_plain_class(object);
        return;
    }
    add("#<");
    add_plain_class(rb_class_real(singleton));
    add(">");
}

static void add_method(VALUE owner, VALUE name) {
    if (RB_TYPE_P(owner, T_ICLASS))
        owner = RBASIC(owner)->klass;
    if (is_singleton(owner))
        add_receiver(owner);
    else
        add_plain_class(owner);
    add(is_singleton(owner) ? "." : "#");
    add_string(name);
}

const char *names_of_class(VALUE klass) {
    length = 0;
    if (is_singleton(klass) && is_module(attached_to(klass))) {
        add("#<Class:");
        add_receiver(klass);
        add(">");
    } else {
        add_plain_class(is_singleton(klass) ? rb_class_real(klass) : klass);
    }
    return text;
}

const char *names_of_method(VALUE owner, VALUE name) {
    length = 0;
    add_method(owner, name);
    return text;
}

const char *names_of_code(VALUE iseq, VALUE method, bool evaluated) {
    VALUE label = rb_profile_frame_label(iseq), base = rb_profile_frame_base_label(iseq);
    long prefix = RSTRING_LEN(label) - RSTRING_LEN(base);
    length = 0;
    if (!method || prefix < 0) {
        add_string(label);
        return text;
    }
    add(evaluated ? "eval in " : "");
    add_bytes(RSTRING_PTR(label), prefix);
    add_method(((const vm_method *)method)->owner, base);
    return text;
}
