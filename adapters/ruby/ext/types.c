#include "types.h"

#include "functions.h"
#include "headroom.h"
#include "session.h"

#include <stdio.h>
#include <stdlib.h>

enum { ARGUMENT_LIMIT = 8, SITE_LIMIT = 1 << 17 };

/* One method name on one line. A site's argument sites differ by callee, whose parameters do. */
typedef struct call_site {
    vms_site *target, *receiver;
} call_site;

typedef struct argument_sites {
    int slots;                       /* How many words after the receiver they cover. */
    vms_site *sites[ARGUMENT_LIMIT]; /* NULL for a slot that is passed over. */
} argument_sites;

/* Keyed by ids, which outlive the code: the caller with its line, then a name or a callee. */
static vms_map call_sites, arguments_by_callee, observations;
static bool hooked;
static uint64_t calls_past_limit, calls_at_stack_limit;

typedef struct call {
    const vm_event *event;
    vms_fn caller;
    uint32_t line;
    ID name;
} call;

static vms_observation observation_of(VALUE object) {
    bool is_module = RB_TYPE_P(object, T_CLASS) || RB_TYPE_P(object, T_MODULE);
    VALUE klass = RB_TYPE_P(object, T_IMEMO) ? 0 : rb_class_of(object);
    vms_type type = {.name = klass ? class_label(klass) : VMS_LABEL_UNKNOWN,
                     .flags = (RB_SPECIAL_CONST_P(object) ? VMS_TYPE_IMMEDIATE : 0) |
                              (RB_TYPE_P(object, T_OBJECT) ? VMS_TYPE_PLAIN_OBJECT : 0) |
                              (is_module ? VMS_TYPE_IDENTITY : 0)};
    vms_observation found = vms_map_get(&observations, type.name, type.flags);
    if (!found) {
        found = vms_observation_intern(&type, NULL);
        vms_map_put(&observations, type.name, type.flags, found);
    }
    return found;
}

/* The hook runs whether or not a site has stopped, so a late newcomer can start it again. A site
 * that has met five types has nothing more to learn. */
static void observe(vms_site *site, uint32_t seen) {
    vms_site_summary summary;
    if (vms_observe(site, seen) || !site || !seen)
        return;
    vms_site_read(site, &summary);
    for (size_t at = 0; at < VMS_SITE_WIDTH; at++)
        if (summary.seen[at] == seen)
            return;
    if (summary.state == VMS_SITE_MEGAMORPHIC || summary.state == VMS_SITE_SKEWED_MEGAMORPHIC)
        return;
    vms_site_rearm(site, vms_setting_of(session.recording, VMS_SETTING_TYPE_LIMIT), false);
    vms_observe(site, seen);
}

static vms_site *new_site(const call *made, const char *operand, bool is_target) {
    char name[256];
    snprintf(name, sizeof name, "%s of %s", operand, rb_id2name(made->name));
    uint32_t limit = vms_setting_of(session.recording, VMS_SETTING_TYPE_LIMIT);
    return (is_target ? vms_target_site_new : vms_site_new)(made->caller, made->line,
                                                            vms_label_intern(name), limit);
}

static void add_argument(argument_sites *into, const call *made, const char *keyword) {
    char operand[128];
    if (keyword)
        snprintf(operand, sizeof operand, "argument %.100s:", keyword);
    else
        snprintf(operand, sizeof operand, "argument %d", into->slots + 1);
    into->sites[into->slots++] = new_site(made, operand, false);
}

static VALUE parameters_of(VALUE iseq) { return rb_iseq_parameters(iseq, 0); }

/* Parameters lie on the stack in this order, up to the keywords' rest or the block. */
static void add_parameters(argument_sites *into, const call *made) {
    VALUE list = session_run(parameters_of, made->event->frame->iseq);
    bool after_rest = false;
    for (long at = 0; RB_TYPE_P(list, T_ARRAY) && at < RARRAY_LEN(list) && at < ARGUMENT_LIMIT;
         at++) {
        VALUE parameter = RARRAY_AREF(list, at);
        ID kind = SYM2ID(RARRAY_AREF(parameter, 0));
        if (kind == rb_intern("key") || kind == rb_intern("keyreq")) {
            add_argument(into, made, rb_id2name(SYM2ID(RARRAY_AREF(parameter, 1))));
        } else if (kind == rb_intern("rest") || (after_rest && kind == rb_intern("req"))) {
            /* Their positions in the call are not known. */
            after_rest = true;
            into->slots++;
        } else if (kind == rb_intern("req") || kind == rb_intern("opt")) {
            add_argument(into, made, NULL);
        } else {
            break;
        }
    }
    while (into->slots && !into->sites[into->slots - 1])
        into->slots--;
    RB_GC_GUARD(list);
}

static argument_sites *new_argument_sites(const call *made) {
    const vm_event *event = made->event;
    argument_sites *sites = calloc(1, sizeof *sites);
    if (sites && event->flag == RUBY_EVENT_C_CALL) {
        int arity = rb_mod_method_arity(event->owner, event->called_id);
        while (arity <= ARGUMENT_LIMIT && sites->slots < arity)
            add_argument(sites, made, NULL);
    } else if (sites && !(event->frame->env[VM_ENV_FLAGS] & VM_FLAG_DEFINE_METHOD)) {
        add_parameters(sites, made);
    }
    return sites;
}

static void observe_arguments(const call *made, uintptr_t key, vms_fn callee) {
    const vm_event *event = made->event;
    argument_sites *sites = (void *)(uintptr_t)vms_map_get(&arguments_by_callee, key, callee);
    if (!sites && arguments_by_callee.count >= SITE_LIMIT) {
        calls_past_limit++;
        return;
    }
    if (!sites) {
        sites = new_argument_sites(made);
        if (!sites || !vms_map_put(&arguments_by_callee, key, callee, (uintptr_t)sites)) {
            free(sites);
            return;
        }
    }
    /* A C method's operands are still the caller's. A Ruby method's have become its locals. A call
     * through `send`, a splat or a tail call can leave them elsewhere, which the receiver shows. */
    const VALUE *operands =
        event->flag == RUBY_EVENT_C_CALL ? event->frame->sp - sites->slots - 1 : event->frame[1].sp;
    bool in_frame = event->flag == RUBY_EVENT_C_CALL
                        ? operands >= event->frame[1].sp
                        : operands + sites->slots < event->frame->sp - 3;
    if (!in_frame || operands[0] != event->self)
        return;
    for (int at = 0; at < sites->slots; at++)
        if (sites->sites[at] && operands[at + 1] != Qundef)
            observe(sites->sites[at], observation_of(operands[at + 1]));
}

static call_site *site_of(const call *made, uintptr_t key) {
    call_site *site = (void *)(uintptr_t)vms_map_get(&call_sites, key, made->name);
    if (site)
        return site;
    if (call_sites.count >= SITE_LIMIT) {
        calls_past_limit++;
        return NULL;
    }
    site = malloc(sizeof *site);
    if (!site || !vms_map_put(&call_sites, key, made->name, (uintptr_t)site)) {
        free(site);
        return NULL;
    }
    *site = (call_site){new_site(made, "target", true), new_site(made, "receiver", false)};
    return site;
}

static void on_call(VALUE unused, const vm_event *event) {
    (void)unused;
    const vm_frame *from = event->frame + (event->flag == RUBY_EVENT_CALL);
    if (session.own_work || from >= vm_bottom(event->context) || vms_is_paused(session.recording))
        return;
    /* This may allocate Ruby objects, so it cannot move to the spare stack. */
    if (headroom_is_short()) {
        calls_at_stack_limit++;
        return;
    }
    const vm_frame *owner = from;
    while (vm_kind_of(owner->env[VM_ENV_FLAGS]) == VM_FRAME_RESCUE)
        owner++;
    function caller = function_of_frame(owner), callee = function_of_event(event);
    if (!function_id(caller) || function_is_native(caller) || !function_id(callee))
        return;
    VALUE method =
        event->flag == RUBY_EVENT_CALL ? vm_method_in(event->frame->env[VM_ENV_ENTRY]) : 0;
    call made = {event, function_id(caller), vm_line(from->iseq, from->pc),
                 method ? ((const vm_method *)method)->called_id : event->called_id};
    uintptr_t key = (uintptr_t)made.caller << 32 | made.line;
    call_site *site = rb_id2name(made.name) ? site_of(&made, key) : NULL;
    if (!site)
        return;
    observe(site->receiver, observation_of(event->self));
    observe(site->target, function_id(callee));
    observe_arguments(&made, key, function_id(callee));
}

void types_enable(bool enabled) {
    if (enabled && !hooked)
        vm_hook_add(on_call, RUBY_EVENT_CALL | RUBY_EVENT_C_CALL);
    else if (!enabled && hooked)
        vm_hook_remove(on_call);
    hooked = enabled;
}

static bool free_call_site(void *unused, vms_map_entry *entry) {
    (void)unused;
    call_site *site = (call_site *)(uintptr_t)entry->value;
    vms_site_free(site->target);
    vms_site_free(site->receiver);
    free(site);
    return true;
}

static bool free_argument_sites(void *unused, vms_map_entry *entry) {
    (void)unused;
    argument_sites *sites = (argument_sites *)(uintptr_t)entry->value;
    for (int at = 0; at < sites->slots; at++)
        vms_site_free(sites->sites[at]);
    free(sites);
    return true;
}

void types_report_losses(void) {
    if (calls_past_limit)
        vms_loss(session.recording, "calls whose types were not observed, past 131,072 sites",
                 calls_past_limit);
    if (calls_at_stack_limit)
        vms_loss(session.recording, "calls whose types were not observed, at the stack's limit",
                 calls_at_stack_limit);
    calls_past_limit = calls_at_stack_limit = 0;
}

void types_forget(void) {
    vms_map_visit(&call_sites, free_call_site, NULL);
    vms_map_visit(&arguments_by_callee, free_argument_sites, NULL);
    vms_map_clear(&call_sites);
    vms_map_clear(&arguments_by_callee);
}
