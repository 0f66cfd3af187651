/* The few private structures of CRuby that the adapter reads. The public API cannot tell a block
 * from its method, name a frame without allocating, or show another thread's stack before 3.3.
 * vm_check compares these layouts with the public API before anything relies on them. */
#ifndef VMSCOPE_RUBY_VM_H
#define VMSCOPE_RUBY_VM_H

#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/ractor.h>
#include <ruby/version.h>
#include <stdbool.h>

#define RUBY_SINCE(major, minor) (RUBY_API_VERSION_CODE >= (major)*10000 + (minor)*100)

/* rb_control_frame_t. A callee lies just below its caller. */
typedef struct vm_frame {
    const VALUE *pc;
    const VALUE *sp;
    VALUE iseq;
    VALUE self;
    const VALUE *env;
    const void *block_code;
#if !RUBY_SINCE(3, 3)
    const VALUE *base;
#endif
    const void *jit_return;
} vm_frame;

/* The start of rb_execution_context_t. Each fiber has one. */
typedef struct vm_context {
    VALUE *stack;
    size_t stack_size;
    vm_frame *frame; /* NULL once the fiber or thread has ended. */
    void *tag;
    unsigned interrupt_flag;
    unsigned interrupt_mask;
} vm_context;

/* The start of rb_trace_arg_t. */
typedef struct vm_event {
    rb_event_flag_t flag;
    vm_context *context;
    const vm_frame *frame;
    VALUE self;
    ID id; /* This and the next two are set for C calls only. */
    ID called_id;
    VALUE owner;
    VALUE data;
} vm_event;

/* rb_callable_method_entry_t. */
typedef struct vm_method {
    VALUE flags;
    VALUE defined_class;
    const void *definition;
    ID called_id;
    VALUE owner;
} vm_method;

/* Slots of a frame's environment. */
enum { VM_ENV_ENTRY = -2, VM_ENV_OUTER = -1, VM_ENV_FLAGS = 0 };

/* Bits of VM_ENV_FLAGS. */
enum { VM_FLAG_LOCAL = 0x02, VM_FLAG_DEFINE_METHOD = 0x40 };

typedef enum vm_frame_kind {
    VM_FRAME_OTHER,  /* Ruby's own backtraces leave these out too. */
    VM_FRAME_METHOD, /* Written with def or define_method. */
    VM_FRAME_BLOCK,
    VM_FRAME_BODY, /* Of a class, a module or a file. */
    VM_FRAME_EVAL,
    VM_FRAME_RESCUE, /* A rescue or ensure clause of the next frame out. */
    VM_FRAME_C
} vm_frame_kind;

static inline vm_frame_kind vm_kind_of(VALUE flags) {
    switch (flags & 0x7fff0001) {
    case 0x11110001:
        return VM_FRAME_METHOD;
    case 0x22220001:
        return flags & VM_FLAG_DEFINE_METHOD ? VM_FRAME_METHOD : VM_FRAME_BLOCK;
    case 0x33330001:
    case 0x44440001:
        return VM_FRAME_BODY;
    case 0x55550001:
        return VM_FRAME_C;
    case 0x77770001:
        return VM_FRAME_EVAL;
    case 0x78880001:
        return VM_FRAME_RESCUE;
    default:
        return VM_FRAME_OTHER;
    }
}

/* The placeholder at the bottom of every stack. The program's frames lie below it. */
static inline const vm_frame *vm_bottom(const vm_context *context) {
    return (const vm_frame *)(context->stack + context->stack_size) - 1;
}

typedef enum vm_memo { VM_MEMO_SVAR = 2, VM_MEMO_METHOD = 6, VM_MEMO_ISEQ = 7 } vm_memo;

/* Whether an object with these flags is the VM's internal object of that type. */
static inline bool vm_is_memo(VALUE flags, vm_memo type) {
    return (flags & RUBY_T_MASK) == RUBY_T_IMEMO && (flags >> RUBY_FL_USHIFT & 0xf) == type;
}

/* Ruby sets a frame's flags when it pushes the frame, and never looks at their upper half. A stamp
 * there tells the frame from any later one at the same address. A new frame has the stamp 0. */
enum { VM_STAMP_LIMIT = (1 << 30) - 1 };

static inline uint32_t vm_stamp_of(const vm_frame *frame) { return frame->env[VM_ENV_FLAGS] >> 32; }

static inline void vm_stamp(const vm_frame *frame, uint32_t stamp) {
    VALUE *flags = (VALUE *)&frame->env[VM_ENV_FLAGS];
    *flags = (uint32_t)*flags | (VALUE)stamp << 32;
}

/* The method in an environment's VM_ENV_ENTRY slot, or 0. */
VALUE vm_method_in(VALUE entry);

/* The line of the instruction before `pc`, or 0 if `pc` is not in `iseq`. */
uint32_t vm_line(VALUE iseq, const VALUE *pc);

/* As vm_line, for code that a walk found running, and that is not known to be an object yet. */
uint32_t vm_line_if_sound(VALUE iseq, const VALUE *pc);

/* These find a line for a thread without the global lock. It must not read `iseq` itself, whose
 * page a compaction may have made unreadable, so it is given the body, which lies outside Ruby's
 * heap. */
uintptr_t vm_body_of(VALUE iseq);
uint32_t vm_line_in_body(uintptr_t body, const VALUE *pc);

/* As vm_line, for the innermost frame inside an allocation hook, where old versions shift `pc`. */
uint32_t vm_allocating_line(VALUE iseq, const VALUE *pc);

/* Where a thread keeps the context that it is running now. This is outside Ruby's heap, whose pages
 * a compaction makes unreadable. */
vm_context *const *vm_context_slot(VALUE thread);

static inline vm_context *vm_current_context(void) { return *vm_context_slot(rb_thread_current()); }

/* The running thread's rb_ractor_t. */
const void *vm_current_ractor(void);

/* The C structure of an object, which newer versions may keep inside the object itself. */
static inline const void *vm_data_of(VALUE object) {
#if RUBY_SINCE(3, 3)
    return RTYPEDDATA_GET_DATA(object);
#else
    return RTYPEDDATA_DATA(object);
#endif
}

/* The index of `wanted` among the first `count` words at `record`, or 0. */
size_t vm_find_word(const void *record, size_t count, const void *wanted);

typedef VALUE (*vm_c_function)(VALUE self);

/* Where the C function of a method entry starts, or 0. */
uintptr_t vm_address_of(VALUE entry);

/* The C function of an UnboundMethod, or NULL if it has none of that arity. */
vm_c_function vm_c_function_of(VALUE method, int arity);

/* False if this build of Ruby has other layouts. Call it before all else here, from the C method of
 * no arguments whose function is `caller`. */
bool vm_check(vm_c_function caller);

/* The part of vm_check that runs no Ruby code, and that vm_untraced and vm_uninterrupted need. */
bool vm_find_fields(void);

typedef void (*vm_hook)(VALUE unused, const vm_event *event);
void vm_hook_add(vm_hook hook, rb_event_flag_t events);
void vm_hook_remove(vm_hook hook);

/* Tells Ruby that no hook is running, if its event lies in that part of the machine stack. */
void vm_abandon_event_in(uintptr_t start, size_t size);

/* Runs `body` with no events for any tracer. */
VALUE vm_untraced(VALUE (*body)(VALUE), VALUE argument);

/* Runs `body` with no thread switch, signal handler or Thread#raise, whose exceptions would be lost
 * inside a postponed job. If `body` raises, this sets `failure` and gives Qundef. */
VALUE vm_uninterrupted(VALUE (*body)(VALUE), VALUE argument, VALUE *failure);

/* Exported by every supported version, and declared in no installed header. */
unsigned rb_iseq_line_no(VALUE iseq, size_t position);
void rb_iseq_code_location(VALUE iseq, int *line, int *column, int *last_line, int *last_column);
VALUE rb_iseq_parameters(VALUE iseq, int is_proc);
int ruby_thread_has_gvl_p(void);
size_t rb_obj_memsize_of(VALUE object);
void rb_objspace_reachable_objects_from(VALUE object, void (*each)(VALUE, void *), void *data);
void rb_objspace_each_objects(int (*each)(void *, void *, size_t, void *), void *data);

/* Before 3.3 an object's age is two flags, and RB_OBJ_PROMOTED is true for either. */
static inline bool vm_is_old(VALUE object) { return RB_FL_ALL_RAW(object, RUBY_FL_PROMOTED); }

/* True for an object that the collector has found dead and not yet swept. */
bool vm_is_garbage(VALUE object);

#if RUBY_SINCE(3, 2)
size_t rb_gc_obj_slot_size(VALUE object);
static inline size_t vm_slot_size(VALUE object) { return rb_gc_obj_slot_size(object); }
#else
static inline size_t vm_slot_size(VALUE object) {
    (void)object;
    return 5 * sizeof(VALUE);
}
#endif

#endif
