#include "regions.h"

#include "calls.h"
#include "chores.h"
#include "fibers.h"
#include "headroom.h"

#include <stdio.h>
#include <string.h>

enum { ROUTE_BYTES = 256 };

static uint64_t regions_at_stack_limit;

/* The running thread, if it is recorded and can be sure to end a region that it begins. Ruby skips
 * an `ensure` that lies very close to an overflow of the machine stack. */
static thread *able_thread(void) {
    if (!threads_recorded())
        return NULL;
    if (headroom_is_short()) {
        regions_at_stack_limit++;
        return NULL;
    }
    chores_take_over_hooks();
    fibers_need();
    return threads_current();
}

static void begin(thread *state, vms_fn region, uint64_t start_ns) {
    calls_leave_to_region(state);
    vms_region_begin_at(state->recorded, region, start_ns);
    if (calls_enabled())
        calls_synchronise(state, thread_context(state));
}

static void end(thread *state, vms_fn region) {
    calls_leave_to_region(state);
    vms_span_end(state->recorded, region);
}

static VALUE run_block(VALUE unused) {
    (void)unused;
    return rb_yield_values(0);
}

static VALUE end_region(VALUE region) {
    thread *state = threads_recorded() ? threads_current() : NULL;
    if (state && fibers_own_regions(state))
        end(state, region);
    return Qnil;
}

/* Runs the block of the calling method, `VMScope.region`. */
static VALUE inside_region(VALUE self, VALUE name) {
    const char *text = StringValueCStr(name);
    thread *state = able_thread();
    if (!state || !fibers_own_regions(state))
        return run_block(self);
    vms_fn region = vms_fn_intern(VMS_KIND_REGION, text, NULL, 0);
    RB_GC_GUARD(name);
    begin(state, region, vms_now_ns());
    return rb_ensure(run_block, Qnil, end_region, region);
}

/* The client chooses the method, and must not choose a name. */
static const char *known_method(VALUE given) {
    static const char *const methods[] = {"GET",  "POST",    "PUT",   "PATCH",  "DELETE",
                                          "HEAD", "OPTIONS", "TRACE", "CONNECT"};
    for (size_t at = 0; RB_TYPE_P(given, T_STRING) && at < sizeof methods / sizeof *methods; at++)
        if ((size_t)RSTRING_LEN(given) == strlen(methods[at]) &&
            memcmp(RSTRING_PTR(given), methods[at], strlen(methods[at])) == 0)
            return methods[at];
    return "OTHER";
}

static vms_fn region_of(const request *served, const char *route) {
    char name[ROUTE_BYTES];
    snprintf(name, sizeof name, "%s %s", served->method, route);
    return vms_fn_intern(VMS_KIND_REGION, name, NULL, 0);
}

static request *open_request(thread *state) {
    request *served = state ? fibers_own_regions(state) : NULL;
    return served && served->method ? served : NULL;
}

static VALUE end_request(VALUE unused) {
    thread *state = threads_recorded() ? threads_current() : NULL;
    request *served = open_request(state);
    if (!served)
        return unused;
    request ended = *served;
    *served = (request){0};
    if (!ended.is_routed) {
        ended.region = ended.region ? ended.region : region_of(&ended, "/*");
        begin(state, ended.region, ended.start_ns);
    }
    end(state, ended.region);
    return unused;
}

static VALUE inside_request(VALUE self, VALUE method) {
    thread *state = able_thread();
    request *served = state ? fibers_own_regions(state) : NULL;
    if (!served || served->method)
        return run_block(self);
    *served = (request){.method = known_method(method), .start_ns = vms_now_ns()};
    return rb_ensure(run_block, Qnil, end_request, Qnil);
}

static VALUE is_inside_request(VALUE self) {
    (void)self;
    return threads_recorded() && !headroom_is_short() && open_request(threads_current()) ? Qtrue
                                                                                         : Qfalse;
}

/* A route that is not final names the request only if no other comes. */
static VALUE route_request(VALUE self, VALUE route, VALUE is_final) {
    (void)self;
    char text[ROUTE_BYTES];
    StringValue(route);
    snprintf(text, sizeof text, "%.*s", (int)RSTRING_LEN(route), RSTRING_PTR(route));
    thread *state = able_thread();
    request *served = open_request(state);
    if (!served || served->is_routed)
        return Qnil;
    served->region = region_of(served, text);
    served->is_routed = RTEST(is_final);
    if (served->is_routed)
        begin(state, served->region, served->start_ns);
    return Qnil;
}

static VALUE is_recording_here(VALUE self) {
    (void)self;
    return session.features && session_in_main_ractor() ? Qtrue : Qfalse;
}

void regions_define_methods(VALUE native) {
    rb_define_singleton_method(native, "recording_here?", is_recording_here, 0);
    rb_define_singleton_method(native, "inside_region", inside_region, 1);
    rb_define_singleton_method(native, "inside_request", inside_request, 1);
    rb_define_singleton_method(native, "inside_request?", is_inside_request, 0);
    rb_define_singleton_method(native, "route_request", route_request, 2);
}

void regions_report_losses(void) {
    if (regions_at_stack_limit)
        vms_loss(session.recording, "runs of regions, at the stack's limit",
                 regions_at_stack_limit);
    regions_at_stack_limit = 0;
}
