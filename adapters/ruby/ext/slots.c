#include "slots.h"

#include "functions.h"

static vms_label internal_label, module_label, class_object_label;

void slots_start(void) {
    internal_label = vms_label_intern("(internal)");
    module_label = vms_label_intern("Module");
    class_object_label = vms_label_intern("Class");
}

/* At birth only an object's flags and class are set. */
vms_label slot_type(VALUE object) {
    switch (RB_BUILTIN_TYPE(object)) {
    case RUBY_T_IMEMO:
    case RUBY_T_ICLASS:
        return internal_label;
    case RUBY_T_CLASS:
        return class_object_label;
    case RUBY_T_MODULE:
        return module_label;
    default:
        break;
    }
    VALUE klass = RBASIC(object)->klass;
    vms_label known = klass ? cache_get(klass, 1) : internal_label;
    if (VMS_LIKELY(known))
        return known;
    VALUE real = rb_class_real(klass);
    known = real ? class_label(real) : internal_label;
    cache_put(klass, 1, known);
    return known;
}
