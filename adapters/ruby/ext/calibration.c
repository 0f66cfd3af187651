/* A hook changes Ruby's bytecode for good, so calls cannot be timed without hooks once there have
 * been any. They are timed beforehand, against a loop of plain C. That loop then stands in for
 * them, and follows the machine's speed as they would. */
#include "calibration.h"

#include "calls.h"
#include "objects.h"

/* The calls that each method of VMScope::Calibration makes. */
enum { CALLS_PER_ROUND = 50, REFERENCE_CALLS = 1000, REFERENCE_SPINS = 10000, ATTEMPTS = 5 };

static VALUE loops;
static double spins_per_call[2];

static void spin(uint64_t count) {
    for (volatile uint64_t done = 0; done < count; done++)
        continue;
}

static void make_calls(vms_cost cost, uint32_t count) {
    ID method =
        cost == VMS_COST_SCRIPT_CALL ? rb_intern("script_calls") : rb_intern("native_calls");
    for (uint32_t done = 0; done < count; done += CALLS_PER_ROUND)
        rb_funcall(loops, method, 1, INT2FIX(1));
}

static VALUE time_plain_calls(VALUE unused) {
    (void)unused;
    loops = rb_class_new_instance(0, NULL, rb_path2class("VMScope::Calibration"));
    rb_gc_register_mark_object(loops);
    for (vms_cost cost = VMS_COST_SCRIPT_CALL; cost <= VMS_COST_NATIVE_CALL; cost++) {
        uint64_t calls_ns = UINT64_MAX, spins_ns = UINT64_MAX;
        for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
            uint64_t start = vms_now_ns();
            make_calls(cost, REFERENCE_CALLS);
            uint64_t middle = vms_now_ns();
            spin(REFERENCE_SPINS);
            uint64_t end = vms_now_ns();
            calls_ns = middle - start < calls_ns ? middle - start : calls_ns;
            spins_ns = end - middle < spins_ns ? end - middle : spins_ns;
        }
        spins_per_call[cost] =
            (double)calls_ns / REFERENCE_CALLS / ((double)(spins_ns + 1) / REFERENCE_SPINS);
    }
    return Qnil;
}

void calibration_prepare(void) {
    if (!loops)
        session_run(time_plain_calls, Qnil);
}

typedef struct request {
    vms_cost cost;
    uint32_t count;
} request;

static VALUE make_requested_calls(VALUE pointer) {
    const request *wanted = (const request *)pointer;
    make_calls(wanted->cost, wanted->count);
    return Qnil;
}

bool calibration_loop(void *unused, vms_thread *probe, vms_cost cost, uint32_t count) {
    (void)unused;
    if (cost == VMS_COST_ALLOCATION) {
        objects_rehearse(probe, count);
        return true;
    }
    /* A debugger or a tracer of the program's own must not see these calls. */
    if (!loops || !calls_enabled() || !vm_hooks_are_ours())
        return false;
    if (!probe) {
        spin((uint64_t)(spins_per_call[cost] * count));
        return true;
    }
    session.own_work = vm_current_context();
    calls_divert(probe);
    VALUE failure;
    VALUE result =
        vm_uninterrupted(make_requested_calls, (VALUE) & (request){cost, count}, &failure);
    calls_restore();
    session.own_work = NULL;
    return result != Qundef;
}

void calibration_run(void) {
    vms_thread *probe = threads_probe();
    if (vms_calibration_due(probe))
        vms_calibrate(probe);
}
