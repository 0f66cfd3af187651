#include "vm.h"

#include <vmscope/walks.h>

/* The starts of rb_iseq_constant_body and rb_iseq_t. */
typedef struct body_head {
    int type;
    unsigned size;
    const VALUE *code;
} body_head;

typedef struct iseq_head {
    VALUE flags;
    VALUE wrapper;
    const body_head *body;
} iseq_head;

/* The start of rb_method_definition_t, for a method that is written in C. */
typedef struct c_definition {
    unsigned type : 4;
    vm_c_function function;
    const void *invoker;
    int arity;
} c_definition;

enum { DEFINED_IN_C = 1 };

/* The starts of rb_ractor_t and rb_thread_t. */
typedef struct ractor_head {
    VALUE self;
} ractor_head;

typedef struct thread_head {
    void *links[2];
    VALUE self;
    const ractor_head *ractor;
} thread_head;

enum { THREAD_WORDS = 10, CONTEXT_WORDS = 20, METHOD_WORDS = 5, CHECKED_FRAMES = 8 };

/* Two fields move between versions, so vm_check looks for them. Both count words. */
static size_t context_in_thread, event_in_context;

VALUE vm_method_in(VALUE entry) {
    if (!RB_SPECIAL_CONST_P(entry) && vm_is_memo(RBASIC(entry)->flags, VM_MEMO_SVAR))
        entry = ((const VALUE *)entry)[1];
    bool found = !RB_SPECIAL_CONST_P(entry) && vm_is_memo(RBASIC(entry)->flags, VM_MEMO_METHOD);
    return found ? entry : 0;
}

static size_t position_of(VALUE iseq, const VALUE *pc) {
    return ((uintptr_t)pc - (uintptr_t)((const iseq_head *)iseq)->body->code) / sizeof(VALUE);
}

uint32_t vm_line(VALUE iseq, const VALUE *pc) {
    size_t position = position_of(iseq, pc);
    if (position > ((const iseq_head *)iseq)->body->size)
        return 0;
    int line = (int)rb_iseq_line_no(iseq, position ? position - 1 : 0);
    return line > 0 ? line : 0;
}

uint32_t vm_line_if_sound(VALUE iseq, const VALUE *pc) {
    iseq_head head;
    body_head body;
    bool is_sound =
        vms_read(&head, (const void *)iseq, sizeof head) && vm_is_memo(head.flags, VM_MEMO_ISEQ) &&
        vms_read(&body, head.body, sizeof body) && pc >= body.code && pc <= body.code + body.size;
    return is_sound ? vm_line((VALUE)&head, pc) : 0;
}

uintptr_t vm_body_of(VALUE iseq) { return (uintptr_t)((const iseq_head *)iseq)->body; }

uint32_t vm_line_in_body(uintptr_t body, const VALUE *pc) {
    return vm_line((VALUE) & (iseq_head){.body = (const body_head *)body}, pc);
}

#if RUBY_SINCE(3, 3)
uint32_t vm_allocating_line(VALUE iseq, const VALUE *pc) { return vm_line(iseq, pc); }
#else
rb_event_flag_t rb_iseq_event_flags(VALUE iseq, size_t position);

/* Ruby adds one to `pc` for the hook. That is right for instructions that have not advanced it yet,
 * and puts the others on the next instruction, which at a method's end is on the `end` line. */
uint32_t vm_allocating_line(VALUE iseq, const VALUE *pc) {
    size_t position = position_of(iseq, pc);
    bool at_return = position > 1 && position <= ((const iseq_head *)iseq)->body->size &&
                     rb_iseq_event_flags(iseq, position - 1) &
                         (RUBY_EVENT_RETURN | RUBY_EVENT_B_RETURN | RUBY_EVENT_END);
    return vm_line(iseq, pc - at_return);
}
#endif

vm_context *const *vm_context_slot(VALUE thread) {
    return (vm_context **)RTYPEDDATA_DATA(thread) + context_in_thread;
}

static const vm_event **running_event(vm_context *context) {
    return (const vm_event **)context + event_in_context;
}

void vm_hook_add(vm_hook hook, rb_event_flag_t events) {
    rb_add_event_hook2((rb_event_hook_func_t)(void (*)(void))hook, events, Qnil,
                       RUBY_EVENT_HOOK_FLAG_SAFE | RUBY_EVENT_HOOK_FLAG_RAW_ARG);
}

void vm_hook_remove(vm_hook hook) {
    rb_remove_event_hook((rb_event_hook_func_t)(void (*)(void))hook);
}

const void *vm_current_ractor(void) {
    return ((const thread_head *)RTYPEDDATA_DATA(rb_thread_current()))->ractor;
}

static vm_c_function c_function_of(VALUE entry, int arity) {
    const c_definition *definition = ((const vm_method *)entry)->definition;
    return definition->type == DEFINED_IN_C && definition->arity == arity ? definition->function
                                                                          : NULL;
}

uintptr_t vm_address_of(VALUE entry) {
    const c_definition *definition = ((const vm_method *)entry)->definition;
    return definition && definition->type == DEFINED_IN_C ? (uintptr_t)definition->function : 0;
}

/* The words before the method's entry are its receiver and classes, whose number varies. */
vm_c_function vm_c_function_of(VALUE method, int arity) {
    const VALUE *words = vm_data_of(method);
    vm_c_function found = NULL;
    for (size_t at = 0; at < METHOD_WORDS; at++) {
        if (!RB_SPECIAL_CONST_P(words[at]) &&
            vm_is_memo(RBASIC(words[at])->flags, VM_MEMO_METHOD)) {
            found = c_function_of(words[at], arity);
            break;
        }
    }
    RB_GC_GUARD(method);
    return found;
}

void vm_abandon_event_in(uintptr_t start, size_t size) {
    const vm_event **event = running_event(vm_current_context());
    if ((uintptr_t)*event - start < size)
        *event = NULL;
}

static VALUE trace_again(VALUE context) {
    *running_event((vm_context *)context) = NULL;
    return Qnil;
}

/* Ruby fires no event while it believes that a hook is running. */
VALUE vm_untraced(VALUE (*body)(VALUE), VALUE argument) {
    static const struct {
        vm_event event;
        VALUE rest[4];
    } placeholder;
    vm_context *context = vm_current_context();
    if (*running_event(context))
        return body(argument);
    *running_event(context) = &placeholder.event;
    return rb_ensure(body, argument, trace_again, (VALUE)context);
}

VALUE vm_uninterrupted(VALUE (*body)(VALUE), VALUE argument, VALUE *failure) {
    vm_context *context = vm_current_context();
    unsigned mask = context->interrupt_mask;
    VALUE error = rb_errinfo();
    int raised;
    context->interrupt_mask = ~0U;
    VALUE result = rb_protect(body, argument, &raised);
    context->interrupt_mask = mask;
    if (!raised)
        return result;
    *failure = rb_errinfo();
    rb_set_errinfo(RB_TYPE_P(error, T_OBJECT) ? error : Qnil);
    return Qundef;
}

#if RUBY_SINCE(3, 4)
int rb_objspace_garbage_object_p(VALUE object);
bool vm_is_garbage(VALUE object) { return rb_objspace_garbage_object_p(object) & 0xff; }
#else
int rb_objspace_markable_object_p(VALUE object);
bool vm_is_garbage(VALUE object) { return !rb_objspace_markable_object_p(object); }
#endif

size_t vm_find_word(const void *record, size_t count, const void *wanted) {
    for (size_t at = 1; at < count; at++)
        if (((const void *const *)record)[at] == wanted)
            return at;
    return 0;
}

static void find_fields(VALUE unused, const vm_event *event) {
    (void)unused;
    const thread_head *thread = RTYPEDDATA_DATA(rb_thread_current());
    if (thread->self != rb_thread_current() ||
        event->data != rb_tracearg_object((rb_trace_arg_t *)event))
        return;
    size_t context = vm_find_word(thread, THREAD_WORDS, event->context);
    if (context && event->context->frame == event->frame) {
        context_in_thread = context;
        event_in_context = vm_find_word(event->context, CONTEXT_WORDS, event);
    }
}

static bool frames_match_the_public_api(const vm_context *context) {
    VALUE expected[CHECKED_FRAMES];
    int lines[CHECKED_FRAMES];
    int count = rb_profile_frames(0, CHECKED_FRAMES, expected, lines), matched = 0;
    const vm_frame *frame = context->frame;
    if (((uintptr_t)vm_bottom(context) - (uintptr_t)frame) % sizeof *frame || count < 2)
        return false;
    VALUE owner;
    rb_frame_method_id_and_class(NULL, &owner);
    if (frame->env[VM_ENV_ENTRY] != expected[0] || ((vm_method *)expected[0])->owner != owner ||
        vm_kind_of(frame->env[VM_ENV_FLAGS]) != VM_FRAME_C)
        return false;
    frame++;
    for (int at = 1; at < count && vm_kind_of(frame->env[VM_ENV_FLAGS]) == VM_FRAME_METHOD; at++) {
        if (!vm_is_memo(RBASIC(frame->iseq)->flags, VM_MEMO_ISEQ) ||
            !vm_method_in(frame->env[VM_ENV_ENTRY]) ||
            rb_profile_frame_label(frame->iseq) != rb_profile_frame_label(expected[at]) ||
            (int)vm_line(frame->iseq, frame->pc) != (lines[at] > 0 ? lines[at] : 0))
            return false;
        matched++;
        frame++;
    }
    return matched > 0;
}

bool vm_find_fields(void) {
    if (event_in_context)
        return true;
    /* An allocation is the one event that can be watched without switching a JIT off. */
    vm_hook_add(find_fields, RUBY_INTERNAL_EVENT_NEWOBJ);
    rb_ary_new();
    vm_hook_remove(find_fields);
    return event_in_context;
}

bool vm_check(vm_c_function caller) {
    if (!vm_find_fields())
        return false;
    const thread_head *thread = RTYPEDDATA_DATA(rb_thread_current());
    return thread->ractor->self == rb_funcall(rb_cRactor, rb_intern("current"), 0) &&
           frames_match_the_public_api(vm_current_context()) &&
           c_function_of(vm_current_context()->frame->env[VM_ENV_ENTRY], 0) == caller &&
           vm_stamp_of(vm_current_context()->frame) == 0;
}
