#include "session.h"

#include "headroom.h"

#include <ruby/ractor.h>

session_state session;

static rb_ractor_local_key_t main_ractor_key;

bool session_in_main_ractor(void) { return rb_ractor_local_storage_ptr(main_ractor_key) != NULL; }

typedef struct own_call {
    VALUE (*body)(VALUE);
    VALUE argument;
} own_call;

static VALUE run_untraced(VALUE pointer) {
    const own_call *call = (const own_call *)pointer;
    return vm_untraced(call->body, call->argument);
}

static VALUE note_failure(VALUE error) {
    VALUE text = rb_sprintf("Part of the profile may be missing, because the Ruby adapter met "
                            "%" PRIsVALUE ": %" PRIsVALUE,
                            rb_obj_class(error), error);
    vms_note(session.recording, 0, StringValueCStr(text));
    return Qnil;
}

static bool has_room_for_ruby_code(void) {
    enum { VM_STACK_WORDS = 1024 };
    const vm_frame *frame = vm_current_context()->frame;
    return (const VALUE *)frame - frame->sp > VM_STACK_WORDS && !headroom_is_short();
}

VALUE session_run(VALUE (*body)(VALUE), VALUE argument) {
    if (!has_room_for_ruby_code())
        return Qundef;
    const vm_context *nested = session.own_work;
    session.own_work = vm_current_context();
    VALUE failure;
    VALUE result = vm_uninterrupted(run_untraced, (VALUE) & (own_call){body, argument}, &failure);
    if (result == Qundef)
        vm_uninterrupted(run_untraced, (VALUE) & (own_call){note_failure, failure}, &failure);
    session.own_work = nested;
    return result;
}

static VALUE call_runtime(VALUE method) {
    return rb_funcall(rb_path2class("VMScope::Runtime"), rb_intern((const char *)method), 0);
}

VALUE session_ask(const char *method) { return session_run(call_runtime, (VALUE)method); }

void session_note_main_ractor(void) {
    static const struct rb_ractor_local_storage_type plain_pointer = {0};
    main_ractor_key = rb_ractor_local_storage_ptr_newkey(&plain_pointer);
    rb_ractor_local_storage_ptr_set(main_ractor_key, &session);
}
