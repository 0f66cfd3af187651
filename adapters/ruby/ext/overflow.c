#include "overflow.h"

#include "session.h"

#include <signal.h>

/* An event this close to the fault belongs to a hook that the error will leave. */
enum { HOOK_BYTES = 16 * 1024 };

static struct sigaction rubys_action;

#if RUBY_SINCE(3, 3)
/* Ruby disables the collector around the allocator's hook. 4.0 enables it after any such overflow.
 */
static void leave_allocator(void) {
    if (session_records(VMS_RECORD_ALLOC))
        rb_gc_enable();
}
#else
__attribute__((weak)) void rb_vm_lock_enter_body(unsigned *level);
__attribute__((weak)) void rb_vm_lock_leave_body(unsigned *level);

/* Any hook of the collector makes the allocator take the VM lock. With one Ractor, Ruby's unwinding
 * then tries to release it for ever. */
static void leave_allocator(void) {
    unsigned level;
    if (session.ractors || !rb_vm_lock_enter_body || !rb_vm_lock_leave_body)
        return;
    rb_vm_lock_enter_body(&level);
    for (unsigned left = level; left > 0; left--)
        rb_vm_lock_leave_body(&(unsigned){left});
}
#endif

static void on_fault(int number, siginfo_t *info, void *registers) {
    if (session.features && ruby_native_thread_p() && ruby_thread_has_gvl_p() && !rb_during_gc()) {
        vm_abandon_event_in((uintptr_t)info->si_addr, HOOK_BYTES);
        leave_allocator();
    }
    rubys_action.sa_sigaction(number, info, registers);
}

void overflow_watch(void) {
    struct sigaction action;
    if (rubys_action.sa_sigaction || sigaction(SIGSEGV, NULL, &action) != 0 ||
        !(action.sa_flags & SA_SIGINFO) || !action.sa_sigaction)
        return;
    rubys_action = action;
    action.sa_sigaction = on_fault;
    sigaction(SIGSEGV, &action, NULL);
}

bool overflow_handler_is_in_place(void) {
    struct sigaction action;
    return sigaction(SIGSEGV, NULL, &action) == 0 && action.sa_sigaction == on_fault;
}
