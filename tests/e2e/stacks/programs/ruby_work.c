#include <ruby.h>

void work_inner(double seconds);
void work_outer(void (*callback)(void *), void *context);
void work_allocate(size_t bytes);

static void call_back(void *unused) {
    (void)unused;
    rb_yield(Qnil);
}

static VALUE outer(VALUE self) {
    work_outer(call_back, NULL);
    return self;
}

__attribute__((noinline)) static void make_arrays(void) {
    for (int i = 0; i < 1000; i++)
        rb_ary_new();
}

static VALUE inner(VALUE self, VALUE seconds) {
    make_arrays();
    work_inner(NUM2DBL(seconds));
    work_allocate(3 << 20);
    return self;
}

void Init_ruby_work(void);
void Init_ruby_work(void) {
    VALUE work = rb_define_module("Work");
    rb_define_module_function(work, "outer", outer, 0);
    rb_define_module_function(work, "inner", inner, 1);
}
