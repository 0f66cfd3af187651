#include <ruby.h>
#include <ruby/debug.h>

static void ignore(VALUE data, const rb_trace_arg_t *event) { (void)data, (void)event; }

RUBY_FUNC_EXPORTED void Init_empty_hook(void) {
    rb_add_event_hook2((rb_event_hook_func_t)(void (*)(void))ignore,
                       RUBY_EVENT_CALL | RUBY_EVENT_RETURN | RUBY_EVENT_B_CALL |
                           RUBY_EVENT_B_RETURN | RUBY_EVENT_C_CALL | RUBY_EVENT_C_RETURN,
                       Qnil, RUBY_EVENT_HOOK_FLAG_SAFE | RUBY_EVENT_HOOK_FLAG_RAW_ARG);
}
