#include "functions.h"

#include "libraries.h"
#include "names.h"
#include "wrap.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <vmscope/leases.h>
#include <vmscope/walks.h>

#define HIDDEN ((function)ROLE_HIDDEN << FUNCTION_ROLE_SHIFT)

static const struct {
    const char *name;
    function_role role;
} native_roles[] = {
    {"Continuation#call", ROLE_JUMPS},
    {"Continuation#[]", ROLE_JUMPS},
    {"VMScope::Native.inside_region", ROLE_REGION},
    {"VMScope::Native.inside_request", ROLE_REGION},
};

/* By the id that a block's name and line give: the column of the first such block. Under
 * cache_lock. */
static vms_map first_columns;

static bool renew_cached(void *unused, vms_map_entry *entry) {
    (void)unused;
    /* Labels and bodies are cached too. To take one for an id only prolongs a lease. */
    vms_fn_renew(function_id((function)entry->value));
    return true;
}

static bool has_not_lapsed(void *unused, vms_map_entry *entry) {
    (void)unused;
    return vms_fn_get((vms_fn)entry->key).name;
}

static void renew_functions(void *unused) {
    cache_lock();
    vms_map_visit(&cache_entries, renew_cached, unused);
    vms_map_visit(&first_columns, has_not_lapsed, unused);
    cache_unlock();
}

static const vms_lessee lessee = {.renew_all = renew_functions};

static bool is_hidden(const char *name) {
    const char *own = strstr(name, "VMScope");
    if (own && (own == name || own[-1] == ' '))
        return fnmatch("VMScope[.:]*", own, 0) == 0;
    return strstr(name, "#core#") != NULL;
}

static function native_function(const char *name) {
    function_role role = ROLE_NONE;
    for (size_t at = 0; at < sizeof native_roles / sizeof *native_roles; at++)
        if (name[0] == native_roles[at].name[0] && strcmp(name, native_roles[at].name) == 0)
            role = native_roles[at].role;
    if (role == ROLE_REGION)
        return FUNCTION_NATIVE | role << FUNCTION_ROLE_SHIFT;
    if (is_hidden(name))
        return HIDDEN;
    return vms_fn_intern(VMS_KIND_NATIVE, name, NULL, 0) | FUNCTION_NATIVE |
           role << FUNCTION_ROLE_SHIFT;
}

static const char *with_column(const char *name, int column) {
    static char text[4097];
    snprintf(text, sizeof text, "%.4000s (column %d)", name, column);
    return text;
}

/* Blocks on one line are alike in all but their column, which their names get once a second such
 * block is met. `fn` is the function of that name and line. */
static vms_fn tell_block_apart(vms_fn fn, const char *name, VALUE iseq) {
    enum { RENAMED = 1 << 30 };
    int line, column, last_line, last_column;
    rb_iseq_code_location(iseq, &line, &column, &last_line, &last_column);
    if (fn == VMS_FN_UNKNOWN || column++ < 0)
        return fn;
    cache_lock();
    int first = (int)vms_map_get(&first_columns, fn, 0);
    bool is_first = !first || (first & ~RENAMED) == column;
    if (!first || !is_first)
        vms_map_put(&first_columns, fn, 0, first ? first | RENAMED : column);
    cache_unlock();
    if (is_first)
        return fn;
    vms_fn_info info = vms_fn_get(fn);
    if (!(first & RENAMED))
        vms_fn_describe(fn, with_column(name, first), info.file, info.line);
    return vms_fn_lease(&lessee, with_column(name, column), info.file, info.line);
}

/* Core methods move between C and Ruby from version to version. Those in Ruby count as native too,
 * as in backtraces, so that their lines and allocations go to the code that called them. */
static function ruby_function(const char *name, vm_frame_kind kind, VALUE iseq) {
    static char file[4097];
    VALUE path = rb_profile_frame_path(iseq);
    snprintf(file, sizeof file, "%.*s", (int)RSTRING_LEN(path), RSTRING_PTR(path));
    if (strncmp(file, "<internal:", strlen("<internal:")) == 0)
        return native_function(name);
    if (is_hidden(name))
        return HIDDEN;
    long line = FIX2LONG(rb_profile_frame_first_lineno(iseq));
    libraries_note_file(file);
    vms_fn fn = vms_fn_lease(&lessee, name, file, line > 0 ? line : 0);
    return kind == VM_FRAME_BLOCK ? tell_block_apart(fn, name, iseq) : fn;
}

static function describe(vm_frame_kind kind, VALUE iseq, VALUE method) {
    const vm_method *entry = (const vm_method *)method;
    if (kind == VM_FRAME_RESCUE || (method && wrap_is_alias(entry->called_id)))
        return HIDDEN;
    if (kind == VM_FRAME_C) {
        function native =
            native_function(names_of_method(entry->owner, rb_profile_frame_method_name(method)));
        vms_fn_runs_at(function_id(native), vm_address_of(method));
        return native;
    }
    if (kind != VM_FRAME_METHOD)
        return ruby_function(names_of_code(iseq, method, kind == VM_FRAME_EVAL), kind, iseq);
    /* The code of define_method is a block, whose label says nothing of the method. */
    VALUE name = rb_profile_frame_method_name(method);
    return ruby_function(
        names_of_method(entry->owner, NIL_P(name) ? rb_id2str(entry->called_id) : name), kind,
        iseq);
}

function function_of_code(vm_frame_kind kind, VALUE iseq, VALUE entry) {
    VALUE method = vm_method_in(entry);
    bool by_method = function_is_by_method(kind);
    if (kind == VM_FRAME_OTHER || (by_method && !method))
        return HIDDEN;
    function found = function_known(kind, iseq, method);
    if (!found) {
        found = describe(kind, iseq, method);
        cache_put(by_method ? method : iseq, function_subkey(kind, iseq), found);
    }
    if (kind != VM_FRAME_C && !function_body(iseq))
        cache_put(iseq, FUNCTION_BODY_SUBKEY, vm_body_of(iseq));
    return found;
}

static VALUE entry_of_method_around(const VALUE *env) {
    while (!(env[VM_ENV_FLAGS] & VM_FLAG_LOCAL))
        env = (const VALUE *)(env[VM_ENV_OUTER] & ~(VALUE)3);
    return env[VM_ENV_ENTRY];
}

function function_of_block(VALUE iseq, const VALUE *outer_env) {
    function found = function_known(VM_FRAME_BLOCK, iseq, 0);
    return found ? found
                 : function_of_code(VM_FRAME_BLOCK, iseq, entry_of_method_around(outer_env));
}

function function_of_frame(const vm_frame *frame) {
    const VALUE *env = frame->env;
    vm_frame_kind kind = vm_kind_of(env[VM_ENV_FLAGS]);
    if (kind == VM_FRAME_OTHER || (kind != VM_FRAME_C && !frame->pc))
        return HIDDEN;
    function found = function_known(kind, frame->iseq, env[VM_ENV_ENTRY]);
    if (found)
        return found;
    return function_of_code(kind, frame->iseq,
                            kind == VM_FRAME_METHOD ? env[VM_ENV_ENTRY]
                                                    : entry_of_method_around(env));
}

function function_of_event(const vm_event *call) {
    if (call->flag != RUBY_EVENT_C_CALL)
        return function_of_frame(call->frame);
    if (!call->owner)
        return HIDDEN;
    function found = cache_get(call->owner, call->id);
    if (!found) {
        found = native_function(names_of_method(call->owner, rb_id2str(call->id)));
        cache_put(call->owner, call->id, found);
    }
    return found;
}

vms_label class_label(VALUE klass) {
    vms_label label = cache_get(klass, 0);
    if (!label) {
        label = vms_label_intern(names_of_class(klass));
        cache_put(klass, 0, label);
    }
    return label;
}
