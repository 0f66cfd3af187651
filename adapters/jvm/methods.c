#include "methods.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "layout.h"
#include "origins.h"
#include "peek.h"
#include "perf_counters.h"
#include "session.h"

enum { LONGEST_NAME = 512, ACCESS_NATIVE = 0x100, BODY_HAS_LINES = 1, MOST_LINES = 65535 };

typedef struct line_start {
    uint16_t index, line;
} line_start;

typedef struct known_method {
    method_place entry;
    uintptr_t code;
    uint32_t code_size;
    uint32_t line_count;
    line_start lines[];
} known_method;

static struct {
    pthread_mutex_t lock;
    vms_map methods; /* To known_method. */
    uint64_t epoch;
    line_start lines[MOST_LINES];
} known = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const volatile uint64_t *unloaded_classes; /* Atomic. */

/* The VM counts a class as unloaded before it frees the methods. It counts none that an agent has
 * redefined, so everything also expires with time. */
uint64_t methods_epoch(void) {
    enum { ABOUT_A_SECOND = 30, ABOUT_A_MINUTE = 36 };
    const volatile uint64_t *counter = __atomic_load_n(&unloaded_classes, __ATOMIC_ACQUIRE);
    return counter ? *counter + (vms_now_ns() >> ABOUT_A_MINUTE) : vms_now_ns() >> ABOUT_A_SECOND;
}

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

static void renew_names(void *unused);

static vms_fn name_id(const char *class_name, const char *name, const char *source,
                      uint32_t first_line, bool is_native) {
    char full_name[2 * LONGEST_NAME], file[ORIGIN_LONGEST_PATH];
    (void)snprintf(full_name, sizeof full_name, "%.*s.%s", (int)stable_length(class_name),
                   class_name, name);
    replace_slashes(full_name);
    origins_source_path(class_name, source, file);
    static const vms_lessee lessee = {.renew_all = renew_names};
    return is_native ? vms_fn_intern(VMS_KIND_NATIVE, full_name, file, first_line)
                     : vms_fn_lease(&lessee, full_name, file, first_line);
}

static const char *primitive_name(char code) {
    static const char codes[] = "ZBCSIJFD";
    static const char *const names[] = {"boolean", "byte", "char",  "short",
                                        "int",     "long", "float", "double"};
    const char *found = code ? strchr(codes, code) : NULL;
    return found ? names[found - codes] : NULL;
}

vms_label type_label(const char *name) {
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

static void read_symbol(peeker *reader, uintptr_t symbol, char text[static LONGEST_NAME]) {
    size_t length = peek_number(reader, symbol + layout.symbol.length, 2);
    length = length < LONGEST_NAME ? length : LONGEST_NAME - 1;
    peek_bytes(reader, text, symbol + layout.symbol.text, length);
    text[length] = '\0';
}

vms_label type_label_of_class(uintptr_t klass) {
    char name[LONGEST_NAME];
    peeker reader;
    peeker_reset(&reader);
    read_symbol(&reader, peek_word(&reader, klass + layout.symbol.of_class), name);
    return reader.has_failed || !*name ? VMS_LABEL_UNKNOWN : type_label(name);
}

static int32_t peek_signed(peeker *reader, uintptr_t *address) {
    uint32_t folded = peek_packed(reader, address);
    return (int32_t)((folded >> 1) ^ -(folded & 1));
}

/* A byte holds the steps of both index and line, unless it announces two numbers. */
static uint32_t read_lines(peeker *reader, uintptr_t at, line_start *lines) {
    enum { TWO_NUMBERS = 0xff, LINE_BITS = 3 };
    line_start now = {0, 0};
    uint32_t count = 0;
    for (unsigned steps; count < MOST_LINES && (steps = peek_number(reader, at++, 1));) {
        bool is_long = steps == TWO_NUMBERS;
        now.index += is_long ? (unsigned)peek_signed(reader, &at) : steps >> LINE_BITS;
        now.line += is_long ? (unsigned)peek_signed(reader, &at) : steps % (1 << LINE_BITS);
        lines[count++] = now;
    }
    return count;
}

/* The table is in no particular order. */
static uint32_t line_of(const known_method *method, uint32_t index) {
    const line_start *best = NULL;
    for (const line_start *each = method->lines; each < method->lines + method->line_count; each++)
        if (each->index <= index && (!best || each->index >= best->index))
            best = each;
    return best ? best->line : method->entry.line;
}

static bool is_glue(const char *class_name) {
    static const char form[] = "java/lang/invoke/LambdaForm$";
    return strstr(class_name, "$$Lambda") || strncmp(class_name, form, sizeof form - 1) == 0 ||
           (strstr(class_name, "java/lang/invoke/") == class_name && strstr(class_name, "$Holder"));
}

static void name_method(peeker *reader, uintptr_t body, method_place *entry) {
    char class_name[LONGEST_NAME], name[LONGEST_NAME], source[LONGEST_NAME];
    size_t name_index = peek_number(reader, body + layout.body.name_index, 2);
    uintptr_t pool = peek_word(reader, body + layout.body.pool), slots = pool + layout.pool.size;
    uintptr_t holder = peek_word(reader, pool + layout.pool.holder);
    size_t source_index = peek_number(reader, pool + layout.pool.source_index, 2);
    read_symbol(reader, peek_word(reader, slots + name_index * sizeof slots), name);
    if (source_index)
        read_symbol(reader, peek_word(reader, slots + source_index * sizeof slots), source);
    read_symbol(reader, peek_word(reader, holder + layout.symbol.of_class), class_name);
    if (reader->has_failed || !*name || !*class_name)
        return;
    entry->is_hidden = is_glue(class_name);
    entry->fn =
        name_id(class_name, name, source_index ? source : NULL, entry->line, entry->is_native);
}

static known_method *read_method(uintptr_t pointer, bool is_live) {
    peeker reader;
    peeker_reset(&reader);
    reader.is_direct = is_live;
    uintptr_t body = peek_word(&reader, pointer + layout.method.body);
    bool is_native = peek_number(&reader, pointer + layout.method.access_flags, 2) & ACCESS_NATIVE;
    uint32_t code_size = peek_number(&reader, body + layout.body.code_size, 2);
    uintptr_t code = body + layout.body.size;
    uint32_t line_count = peek_number(&reader, body + layout.body.flags, 1) & BODY_HAS_LINES
                              ? read_lines(&reader, code + code_size, known.lines)
                              : 0;
    known_method *method = malloc(sizeof *method + line_count * sizeof(line_start));
    if (!method)
        return NULL;
    *method = (known_method){{.is_native = is_native}, code, code_size, line_count};
    memcpy(method->lines, known.lines, line_count * sizeof(line_start));
    for (uint32_t i = 0; i < line_count; i++)
        if (!i || method->lines[i].line < method->entry.line)
            method->entry.line = method->lines[i].line;
    name_method(&reader, body, &method->entry);
    if (method->entry.fn && vms_map_put(&known.methods, pointer, 0, (uintptr_t)method))
        return method;
    free(method);
    return NULL;
}

static bool free_method(void *context, vms_map_entry *entry) {
    (void)context;
    free((void *)(uintptr_t)entry->value);
    return true;
}

static void forget_methods(void) {
    vms_map_visit(&known.methods, free_method, NULL);
    vms_map_clear(&known.methods);
}

static void forget_expired_methods(void) {
    uint64_t epoch = methods_epoch();
    if (known.epoch != epoch)
        forget_methods();
    known.epoch = epoch;
}

static bool renew_method(void *context, vms_map_entry *entry) {
    (void)context;
    vms_fn_renew(((const known_method *)(uintptr_t)entry->value)->entry.fn);
    return true;
}

static void renew_names(void *unused) {
    pthread_mutex_lock(&known.lock);
    forget_expired_methods();
    vms_map_visit(&known.methods, renew_method, unused);
    pthread_mutex_unlock(&known.lock);
}

static method_place place_in(uintptr_t pointer, uintptr_t position, bool is_address, bool is_live) {
    method_place place = {.fn = VMS_FN_UNKNOWN};
    if (!pointer || !layout.is_usable)
        return place;
    pthread_mutex_lock(&known.lock);
    forget_expired_methods();
    const known_method *method = (void *)(uintptr_t)vms_map_get(&known.methods, pointer, 0);
    if (method || (method = read_method(pointer, is_live))) {
        uintptr_t index = is_address ? position - method->code : position;
        place = method->entry;
        place.has_position = index < method->code_size;
        if (place.has_position)
            place.line = line_of(method, (uint32_t)index);
    }
    pthread_mutex_unlock(&known.lock);
    return place;
}

method_place method_at(uintptr_t method, int32_t index) {
    return place_in(method, (uintptr_t)(intptr_t)index, false, false);
}

method_place live_method_at(uintptr_t method, int32_t index) {
    return place_in(method, (uintptr_t)(intptr_t)index, false, true);
}

method_place method_at_address(uintptr_t method, uintptr_t bytecode) {
    return place_in(method, bytecode, true, false);
}

uintptr_t method_of_id(jmethodID id) {
    uintptr_t method = 0;
    return id && vms_read(&method, id, sizeof method) ? method : 0;
}

vms_tier tier_of_level(int level, bool is_inlined) {
    enum { C2_LEVEL = 4 };
    static const char *const names[2][2] = {{"c1", "c1-inlined"}, {"c2", "c2-inlined"}};
    if (level <= 0)
        return VMS_TIER_INTERP;
    return vms_tier_define(names[level == C2_LEVEL][is_inlined],
                           VMS_TRAIT_COMPILED | (is_inlined ? VMS_TRAIT_INLINED : 0));
}

void methods_start(void) {
    __atomic_store_n(&unloaded_classes, perf_counter_find("java.cls.unloadedClasses"),
                     __ATOMIC_RELEASE);
}

void methods_stop(void) {
    pthread_mutex_lock(&known.lock);
    __atomic_store_n(&unloaded_classes, NULL, __ATOMIC_RELEASE);
    forget_methods();
    pthread_mutex_unlock(&known.lock);
}

vms_label type_label_of_reference(jclass klass) {
    char *signature = NULL;
    if ((*session.jvmti)->GetClassSignature(session.jvmti, klass, &signature, NULL))
        return VMS_LABEL_UNKNOWN;
    vms_label type = type_label(signature);
    session_free(signature);
    return type;
}
