#include "names.h"

#include <stdio.h>
#include <string.h>

#include "layout.h"
#include "session.h"

/* A hidden class has its address in its name, and in some versions a lambda has a serial number.
 * Either would make one function a different one in each run. */
static size_t stable_length(const char *class_name) {
    const char *lambda = strstr(class_name, "$$Lambda");
    if (lambda)
        return (size_t)(lambda - class_name) + strlen("$$Lambda");
    const char *address = strstr(class_name, "+0x");
    address = address ? address : strstr(class_name, ".0x");
    return address ? (size_t)(address - class_name) : strcspn(class_name, ";");
}

static void replace_slashes(char *text) {
    while ((text = strchr(text, '/')))
        *text = '.';
}

void names_spell_method(const char *class_name, const char *name,
                        char text[static 2 * LONGEST_NAME]) {
    (void)snprintf(text, (size_t)2 * LONGEST_NAME, "%.*s.%s", (int)stable_length(class_name),
                   class_name, name);
    replace_slashes(text);
}

static const char *primitive_name(char code) {
    static const char codes[] = "ZBCSIJFD";
    static const char *const names[] = {"boolean", "byte", "char",  "short",
                                        "int",     "long", "float", "double"};
    const char *found = code ? strchr(codes, code) : NULL;
    return found ? names[found - codes] : NULL;
}

/* A type as Java writes it, from the VM's name or signature for it: "java/lang/String", "[I". */
static vms_label type_label(const char *name) {
    char text[2 * LONGEST_NAME];
    size_t dimensions = strspn(name, "[");
    const char *element = name + dimensions;
    if (*element == 'L' && strchr(element, ';'))
        element++;
    else if (dimensions && primitive_name(*element))
        element = primitive_name(*element);
    size_t length = strnlen(element, LONGEST_NAME), stable = stable_length(element);
    length = stable < length ? stable : length;
    memcpy(text, element, length);
    for (; dimensions && length + sizeof "[]" <= sizeof text; dimensions--) {
        text[length++] = '[';
        text[length++] = ']';
    }
    text[length] = '\0';
    replace_slashes(text);
    return vms_label_intern(text);
}

void names_read_symbol(safe_reader *reader, uintptr_t symbol, char text[static LONGEST_NAME]) {
    size_t length = safe_read_number(reader, symbol + layout.symbol.length, 2);
    length = length < LONGEST_NAME ? length : LONGEST_NAME - 1;
    safe_read_bytes(reader, text, symbol + layout.symbol.text, length);
    text[length] = '\0';
}

vms_label type_label_of_class(uintptr_t klass) {
    char name[LONGEST_NAME];
    safe_reader reader;
    safe_reader_reset(&reader);
    names_read_symbol(&reader, safe_read_word(&reader, klass + layout.symbol.of_class), name);
    return reader.has_failed || !*name ? VMS_LABEL_UNKNOWN : type_label(name);
}

vms_label type_label_of_reference(jclass klass) {
    char *signature = NULL;
    if ((*session.jvmti)->GetClassSignature(session.jvmti, klass, &signature, NULL))
        return VMS_LABEL_UNKNOWN;
    vms_label type = type_label(signature);
    session_free(signature);
    return type;
}
