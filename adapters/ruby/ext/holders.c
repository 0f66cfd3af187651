#include "holders.h"

#include "buffers.h"
#include "names.h"
#include "slots.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

void rb_objspace_reachable_objects_from_root(void (*each)(const char *, VALUE, void *), void *data);

/* A root's hint is the name of its kind. Any other is the ID of a variable, or 0. */
static const char globals_kind[] = "global_tbl";

/* Code caches the constants that it reads, which would make a shorter chain than their names do. */
static vms_map put_off_code;
static unsigned current_round;

enum { NAMED_ROUND, VM_ROUND, CODE_ROUND };

static void reach_root(const char *kind, VALUE object, void *search) {
    if (current_round == VM_ROUND || strcmp(kind, globals_kind) == 0)
        vms_search_reach(search, object, (uintptr_t)kind);
}

static bool reach_code(void *search, vms_map_entry *code) {
    vms_search_reach(search, code->key, (uintptr_t) "code");
    return false;
}

static bool reach_roots(void *unused, vms_search *search, unsigned round) {
    (void)unused;
    current_round = round;
    if (round == NAMED_ROUND)
        vms_search_reach(search, rb_cObject, 0);
    if (round == CODE_ROUND)
        vms_map_visit(&put_off_code, reach_code, search);
    else
        rb_objspace_reachable_objects_from_root(reach_root, search);
    return round < CODE_ROUND;
}

static int reach_variable(ID name, VALUE value, st_data_t search) {
    if (!RB_SPECIAL_CONST_P(value))
        vms_search_reach((vms_search *)search, value, name);
    return ST_CONTINUE;
}

static void reach_unnamed(VALUE object, void *search) {
    VALUE flags = RBASIC(object)->flags;
    if (current_round < CODE_ROUND &&
        (vm_is_memo(flags, VM_MEMO_METHOD) || vm_is_memo(flags, VM_MEMO_ISEQ)))
        vms_map_put(&put_off_code, object, 0, true);
    else
        vms_search_reach(search, object, 0);
}

static bool is_module(VALUE object) {
    return RB_TYPE_P(object, T_CLASS) || RB_TYPE_P(object, T_MODULE);
}

static bool is_hidden(VALUE object) {
    return RB_TYPE_P(object, T_IMEMO) || RB_TYPE_P(object, T_ICLASS) || !RBASIC(object)->klass;
}

static void visit(void *unused, vms_search *search, uintptr_t object) {
    (void)unused;
    if (RB_SPECIAL_CONST_P(object) || vm_is_garbage(object))
        return;
    vms_search_owns(search, object, 0);
    uintptr_t parts[VMS_MOST_PARTS];
    if (buffer_of(object) || RB_TYPE_P(object, T_HASH))
        for (size_t count = buffers_of(object, parts); count--;)
            vms_search_owns(search, parts[count], buffer_of(object) ? 0 : slot_type(object));
    if (!is_hidden(object) && (RB_TYPE_P(object, T_OBJECT) || is_module(object)))
        rb_ivar_foreach(object, reach_variable, (st_data_t)search);
    rb_objspace_reachable_objects_from(object, reach_unnamed, search);
}

/* Reading $FILENAME opens the program's next argument, and the short ones are all Ruby's own. */
static const char *name_of_global(VALUE object) {
    VALUE names = rb_f_global_variables();
    for (long at = 0; at < RARRAY_LEN(names); at++) {
        const char *name = rb_id2name(SYM2ID(RARRAY_AREF(names, at)));
        if (name && (isalpha((unsigned char)name[1]) || (name[1] == '_' && name[2])) &&
            strcmp(name, "$FILENAME") != 0 && rb_gv_get(name) == object)
            return name;
    }
    return "global variable";
}

static const char *name_of_constant(VALUE module, VALUE object) {
    VALUE names = rb_mod_constants(1, &(VALUE){Qfalse}, module);
    for (long at = 0; at < RARRAY_LEN(names); at++) {
        ID name = SYM2ID(RARRAY_AREF(names, at));
        if (NIL_P(rb_autoload_p(module, name)) && rb_const_defined_at(module, name) &&
            rb_const_get_at(module, name) == object)
            return rb_id2name(name);
    }
    return NULL;
}

static const char *name_of_reference(const vms_link *reference) {
    VALUE holder = reference->holder;
    const char *kind = (const char *)reference->hint;
    if (!holder)
        return !kind                             ? "Object"
               : strcmp(kind, globals_kind) == 0 ? name_of_global(reference->object)
                                                 : kind;
    if (reference->hint)
        return rb_id2name(reference->hint);
    if (RB_TYPE_P(holder, T_ARRAY) || RB_TYPE_P(holder, T_HASH))
        return "[item]";
    return is_module(holder) && !is_hidden(holder) ? name_of_constant(holder, reference->object)
                                                   : NULL;
}

typedef struct step {
    const vms_link *reference;
    char *text;
    size_t size;
} step;

static VALUE spell_step(VALUE argument) {
    const step *wanted = (const step *)argument;
    VALUE object = wanted->reference->object;
    const char *name = name_of_reference(wanted->reference);
    if (!is_hidden(object))
        snprintf(wanted->text, wanted->size, "%s%s(%s)", name ? name : "", name ? " " : "",
                 names_of_class(rb_class_real(RBASIC(object)->klass)));
    else if (!wanted->reference->holder)
        snprintf(wanted->text, wanted->size, "%s", name);
    return Qnil;
}

static void describe(void *unused, const vms_link *reference, char *text, size_t size) {
    (void)unused;
    int failure;
    rb_protect(spell_step, (VALUE) & (step){reference, text, size}, &failure);
    if (failure)
        rb_set_errinfo(Qnil);
}

/* Reading a deprecated constant would warn. */
static VALUE search_heap(VALUE unused) {
    static const vms_heap_graph graph = {sizeof graph, NULL, reach_roots, visit, describe};
    (void)unused;
    VALUE verbosity = ruby_verbose;
    bool was_disabled = RTEST(rb_gc_disable());
    ruby_verbose = Qnil;
    vms_holders_find(threads_recorded(), &graph);
    ruby_verbose = verbosity;
    if (!was_disabled)
        rb_gc_enable();
    vms_map_clear(&put_off_code);
    return Qnil;
}

void holders_find(void) {
    if (!session.features || !vms_setting_of(session.recording, VMS_SETTING_HOLDERS))
        return;
    buffers_confirm_any();
    if (session.ractors)
        vms_note(session.recording, VMS_RECORD_LIVE, "Holders are not found once Ractors run.");
    else
        session_run(search_heap, Qnil);
}
