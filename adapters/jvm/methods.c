#include "methods.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../common/maps.h"
#include "layout.h"
#include "names.h"
#include "origins.h"
#include "perf_counters.h"
#include "safe_reader.h"

enum { ACCESS_NATIVE = 0x100, BODY_HAS_LINES = 1, MOST_LINES = 65535 };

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

static void renew_names(void *unused);

static vms_fn name_id(const char *class_name, const char *name, const char *source,
                      uint32_t first_line, bool is_native) {
    char full_name[2 * LONGEST_NAME], file[ORIGIN_LONGEST_PATH];
    names_spell_method(class_name, name, full_name);
    origins_source_path(class_name, source, file);
    static const vms_lessee lessee = {.renew_all = renew_names};
    return is_native ? vms_fn_intern(VMS_KIND_NATIVE, full_name, file, first_line)
                     : vms_fn_lease(&lessee, full_name, file, first_line);
}

static int32_t safe_read_signed(safe_reader *reader, uintptr_t *address) {
    uint32_t folded = safe_read_packed(reader, address);
    return (int32_t)((folded >> 1) ^ -(folded & 1));
}

/* A byte holds the steps of both index and line, unless it announces two numbers. */
static uint32_t read_lines(safe_reader *reader, uintptr_t at, line_start *lines) {
    enum { TWO_NUMBERS = 0xff, LINE_BITS = 3 };
    line_start now = {0, 0};
    uint32_t count = 0;
    for (unsigned steps; count < MOST_LINES && (steps = safe_read_number(reader, at++, 1));) {
        bool is_long = steps == TWO_NUMBERS;
        now.index += is_long ? (unsigned)safe_read_signed(reader, &at) : steps >> LINE_BITS;
        now.line += is_long ? (unsigned)safe_read_signed(reader, &at) : steps % (1 << LINE_BITS);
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

static void name_method(safe_reader *reader, uintptr_t body, method_place *entry) {
    char class_name[LONGEST_NAME], name[LONGEST_NAME], source[LONGEST_NAME];
    size_t name_index = safe_read_number(reader, body + layout.body.name_index, 2);
    uintptr_t pool = safe_read_word(reader, body + layout.body.pool),
              slots = pool + layout.pool.size;
    uintptr_t holder = safe_read_word(reader, pool + layout.pool.holder);
    size_t source_index = safe_read_number(reader, pool + layout.pool.source_index, 2);
    names_read_symbol(reader, safe_read_word(reader, slots + name_index * sizeof slots), name);
    if (source_index)
        names_read_symbol(reader, safe_read_word(reader, slots + source_index * sizeof slots),
                          source);
    names_read_symbol(reader, safe_read_word(reader, holder + layout.symbol.of_class), class_name);
    if (reader->has_failed || !*name || !*class_name)
        return;
    entry->is_hidden = is_glue(class_name);
    entry->fn =
        name_id(class_name, name, source_index ? source : NULL, entry->line, entry->is_native);
}

static known_method *read_method(uintptr_t pointer, bool is_live) {
    safe_reader reader;
    safe_reader_reset(&reader);
    reader.is_direct = is_live;
    uintptr_t body = safe_read_word(&reader, pointer + layout.method.body);
    bool is_native =
        safe_read_number(&reader, pointer + layout.method.access_flags, 2) & ACCESS_NATIVE;
    uint32_t code_size = safe_read_number(&reader, body + layout.body.code_size, 2);
    uintptr_t code = body + layout.body.size;
    uint32_t line_count = safe_read_number(&reader, body + layout.body.flags, 1) & BODY_HAS_LINES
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

static void forget_expired_methods(void) {
    uint64_t epoch = methods_epoch();
    if (known.epoch != epoch)
        map_free_all(&known.methods);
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
    map_free_all(&known.methods);
    pthread_mutex_unlock(&known.lock);
}
