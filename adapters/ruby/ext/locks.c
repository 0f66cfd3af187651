#include "locks.h"

#include "headroom.h"
#include "names.h"
#include "place.h"
#include "wrap.h"

#include <stdio.h>

/* So many locks get a number. Later ones are known by their class alone. */
enum { NUMBERED_LOCKS = 1000 };

static ID label_slot;

static struct { wrap_function enter, exit, synchronize, is_locked, is_owned; } monitor;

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
    vms_label label;
    uint64_t start_ns;
} lock_wait;

static void record_wait(const void *argument) {
    const lock_wait *wait = argument;
    uint64_t waited_ns = vms_now_ns() - wait->start_ns;
    thread *state = session_records(VMS_RECORD_LOCKS) ? threads_current() : NULL;
    if (state) {
        place_next_event(state, vm_current_context());
        vms_lock_wait(state->recorded, wait->label, waited_ns);
    }
}

/* The lock may be held now, with no `ensure` yet to release it. So this must not raise, overflow
 * the stack or check for interrupts. */
static VALUE end_wait(VALUE wait) {
    headroom_call(record_wait, (const void *)wait);
    return Qnil;
}

/* A wait that ends in a timeout has taken its time all the same. */
static VALUE wait_for(VALUE lock, VALUE (*acquire)(VALUE)) {
    if (!session_records(VMS_RECORD_LOCKS) || !session_in_main_ractor())
        return acquire(lock);
    lock_wait wait = {.label = headroom_is_short() ? VMS_LABEL_UNKNOWN : label_of(lock)};
    wait.start_ns = vms_now_ns();
    return rb_ensure(acquire, lock, end_wait, (VALUE)&wait);
}

static VALUE yield(VALUE unused) {
    (void)unused;
    return rb_yield_values(0);
}

static VALUE lock_mutex(VALUE self) {
    return RTEST(rb_mutex_locked_p(self)) ? wait_for(self, rb_mutex_lock) : rb_mutex_lock(self);
}

static VALUE synchronize_mutex(VALUE self) {
    if (!rb_block_given_p())
        rb_raise(rb_eThreadError, "must be called with a block");
    return rb_ensure(yield, Qnil, rb_mutex_unlock, lock_mutex(self));
}

static bool is_contended(VALUE self) {
    return RTEST(monitor.is_locked.nullary(self)) && !RTEST(monitor.is_owned.nullary(self));
}

static VALUE enter_monitor(VALUE self) {
    return is_contended(self) ? wait_for(self, monitor.enter.nullary) : monitor.enter.nullary(self);
}

static VALUE synchronize_monitor(VALUE self) {
    if (!is_contended(self))
        return monitor.synchronize.nullary(self);
    wait_for(self, monitor.enter.nullary);
    return rb_ensure(yield, Qnil, monitor.exit.nullary, self);
}

static void wrap_monitor(VALUE klass) {
    if (monitor.enter.nullary)
        return;
    monitor.exit = wrap_function_of(klass, "exit", 0);
    monitor.is_locked = wrap_function_of(klass, "mon_locked?", 0);
    monitor.is_owned = wrap_function_of(klass, "mon_owned?", 0);
    if (!monitor.exit.nullary || !monitor.is_locked.nullary || !monitor.is_owned.nullary ||
        !wrap_function_of(klass, "enter", 0).nullary) {
        vms_note(session.recording, VMS_RECORD_LOCKS,
                 "Waits for a Monitor are not counted, because its methods have been redefined.");
        return;
    }
    wrap_function enter = {.nullary = enter_monitor},
                  synchronize = {.nullary = synchronize_monitor};
    wrap(klass, "enter", 0, enter, &monitor.enter);
    wrap(klass, "mon_enter", 0, enter, &monitor.enter);
    wrap(klass, "synchronize", 0, synchronize, &monitor.synchronize);
    wrap(klass, "mon_synchronize", 0, synchronize, &monitor.synchronize);
}

static VALUE wrap_methods(VALUE unused) {
    (void)unused;
    label_slot = rb_intern("vmscope_label");
    VALUE mutex = rb_path2class("Thread::Mutex");
    wrap_replace(mutex, "lock", 0, (wrap_function){.nullary = lock_mutex});
    wrap_replace(mutex, "synchronize", 0, (wrap_function){.nullary = synchronize_mutex});
    wrap_monitor(rb_path2class("Monitor"));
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
