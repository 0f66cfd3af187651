#include "locks.h"

#include "names.h"
#include "place.h"
#include "wrap.h"

#include <stdio.h>

/* Later locks are known by their class alone. */
enum { NUMBERED_LOCKS = 1000 };

static ID label_slot, monitor_enter, monitor_exit, monitor_locked, monitor_owned;

/* Locks are numbered in the order of their first wait. Ruby code cannot see the slot. */
static vms_label label_of(VALUE lock) {
    static unsigned numbered;
    VALUE known = rb_attr_get(lock, label_slot);
    if (FIXNUM_P(known))
        return FIX2ULONG(known);
    const char *kind = names_of_class(rb_obj_class(lock));
    if (numbered == NUMBERED_LOCKS || RB_OBJ_FROZEN(lock))
        return vms_label_intern(kind);
    char name[256];
    snprintf(name, sizeof name, "%.200s #%u", kind, ++numbered);
    vms_label label = vms_label_intern(name);
    rb_ivar_set(lock, label_slot, LONG2FIX(label));
    return label;
}

typedef struct lock_wait {
    VALUE lock;
    uint64_t start_ns;
} lock_wait;

static VALUE record_wait(VALUE pointer) {
    const lock_wait *wait = (const lock_wait *)pointer;
    uint64_t waited_ns = vms_now_ns() - wait->start_ns;
    thread *state = session_records(VMS_RECORD_LOCKS) ? threads_current() : NULL;
    if (state) {
        vms_label label = label_of(wait->lock);
        place_next_event(state, vm_current_context());
        vms_lock_wait(state->probe, label, waited_ns);
    }
    return Qnil;
}

/* A wait that ends in a timeout has taken its time all the same. */
static VALUE wait_for(VALUE lock, VALUE (*acquire)(VALUE)) {
    return rb_ensure(acquire, lock, record_wait, (VALUE) & (lock_wait){lock, vms_now_ns()});
}

static VALUE yield(VALUE unused) {
    (void)unused;
    return rb_yield_values(0);
}

static VALUE lock_mutex(int count, VALUE *arguments, VALUE self) {
    (void)arguments;
    rb_check_arity(count, 0, 0);
    return RTEST(rb_mutex_locked_p(self)) ? wait_for(self, rb_mutex_lock) : rb_mutex_lock(self);
}

static VALUE synchronize_mutex(int count, VALUE *arguments, VALUE self) {
    if (!rb_block_given_p())
        rb_raise(rb_eThreadError, "must be called with a block");
    return rb_ensure(yield, Qnil, rb_mutex_unlock, lock_mutex(count, arguments, self));
}

static VALUE take_monitor(VALUE self) { return rb_funcall(self, monitor_enter, 0); }

static VALUE take_monitor_timed(VALUE self) {
    bool contended =
        RTEST(rb_funcall(self, monitor_locked, 0)) && !RTEST(rb_funcall(self, monitor_owned, 0));
    return contended ? wait_for(self, take_monitor) : take_monitor(self);
}

static VALUE enter_monitor(int count, VALUE *arguments, VALUE self) {
    (void)arguments;
    rb_check_arity(count, 0, 0);
    return vm_untraced(take_monitor_timed, self);
}

static VALUE release_monitor(VALUE self) { return rb_funcall(self, monitor_exit, 0); }

static VALUE leave_monitor(VALUE self) { return vm_untraced(release_monitor, self); }

static VALUE synchronize_monitor(int count, VALUE *arguments, VALUE self) {
    enter_monitor(count, arguments, self);
    return rb_ensure(yield, Qnil, leave_monitor, self);
}

static VALUE wrap_methods(VALUE unused) {
    (void)unused;
    label_slot = rb_intern("vmscope_label");
    VALUE mutex = rb_path2class("Thread::Mutex");
    wrap(mutex, "lock", lock_mutex);
    wrap(mutex, "synchronize", synchronize_mutex);

    VALUE monitor = rb_path2class("Monitor");
    monitor_exit = rb_intern("exit");
    monitor_locked = rb_intern("mon_locked?");
    monitor_owned = rb_intern("mon_owned?");
    monitor_enter = wrap(monitor, "enter", enter_monitor);
    wrap(monitor, "mon_enter", enter_monitor);
    wrap(monitor, "synchronize", synchronize_monitor);
    wrap(monitor, "mon_synchronize", synchronize_monitor);
    return Qnil;
}

static VALUE load_monitor(VALUE unused) {
    (void)unused;
    return rb_const_defined(rb_cObject, rb_intern("Monitor")) ? Qfalse : rb_require("monitor");
}

void locks_watch(void) {
    /* `require` takes a Mutex, which Ruby refuses while interrupts are masked. */
    vm_untraced(load_monitor, Qnil);
    session_run(wrap_methods, Qnil);
}
