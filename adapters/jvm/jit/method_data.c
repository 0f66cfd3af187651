#include "method_data.h"

#include <stdio.h>
#include <string.h>

#include "../safe_reader.h"
#include "vm_fields.h"
#include "vm_structs.h"

/* A profile is a run of records. Each has a header of one cell, with its tag in the first byte and
 * the index of its bytecode in the second two, and then as many cells as its tag implies. */
enum record_tag {
    BIT = 1,
    COUNTER,
    JUMP,
    TYPE_CHECK,
    VIRTUAL_CALL,
    RETURN_FROM_SUBROUTINE,
    BRANCH,
    SWITCH,
    CALL_WITH_ARGUMENTS = 10,
    VIRTUAL_CALL_WITH_ARGUMENTS
};

enum {
    CELL = 8,
    BCI_IN_HEADER = 2,
    ARRAY_HEADER = 8,
    LONGEST_NAME = 256,
    /* Stale memory could be a list with no end, or give any length. */
    MOST_LINKS = 1 << 22,
    MOST_METHODS = 1 << 16,
    MOST_CELLS = 1 << 20
};

typedef struct profile_walk {
    void (*visit)(void *context, const call_profile *call);
    void *context;
    size_t width;
    size_t cells_before_rows;
    uint64_t unread;
    uint32_t links;
    /* Each kind of memory has a reader of its own, so that each keeps the block that it last
     * fetched. */
    safe_reader classes, arrays, methods, records;
} profile_walk;

size_t method_data_width(void) {
    const intptr_t *width = vm_flag_address("TypeProfileWidth");
    return width && *width > 0 && *width <= MOST_RECEIVER_ROWS ? (size_t)*width : 0;
}

static uint64_t cell_of(profile_walk *walk, uintptr_t record, size_t index) {
    return safe_read_word(&walk->records, record + CELL * (1 + index));
}

/* The number of cells after a record's header, or UINT64_MAX for an unknown tag. */
static uint64_t cells_in(profile_walk *walk, uintptr_t record, unsigned tag) {
    size_t with_rows = walk->cells_before_rows + 2 * walk->width;
    switch (tag) {
    case BIT:
        return 0;
    case COUNTER:
        return 1;
    case JUMP:
        return 2;
    case BRANCH:
        return 3;
    case RETURN_FROM_SUBROUTINE:
        return 7;
    case TYPE_CHECK:
    case VIRTUAL_CALL:
        return with_rows;
    case SWITCH:
        return 1 + cell_of(walk, record, 0);
    case CALL_WITH_ARGUMENTS:
        return 2 + cell_of(walk, record, 1);
    case VIRTUAL_CALL_WITH_ARGUMENTS:
        return with_rows + 1 + cell_of(walk, record, with_rows);
    default:
        return UINT64_MAX;
    }
}

static void visit_call(profile_walk *walk, uintptr_t method, uintptr_t record) {
    call_profile call = {.method = method,
                         .bci = (int)safe_read_number(&walk->records, record + BCI_IN_HEADER, 2),
                         .width = walk->width,
                         .rest = cell_of(walk, record, 0)};
    safe_read_bytes(&walk->records, call.rows, record + CELL * (1 + walk->cells_before_rows),
                    walk->width * sizeof *call.rows);
    if (!walk->records.has_failed)
        walk->visit(walk->context, &call);
}

static bool visit_profile(profile_walk *walk, uintptr_t method, uintptr_t profile) {
    safe_reader_reset(&walk->records);
    if (safe_read_word(&walk->records, profile + vm_fields.profile.method) != method)
        return false;
    uintptr_t record = profile + vm_fields.profile.records;
    uintptr_t end = record + safe_read_number(&walk->records, profile + vm_fields.profile.size, 4);
    while (record < end) {
        unsigned tag = (unsigned)safe_read_number(&walk->records, record, 1);
        uint64_t cells = cells_in(walk, record, tag);
        if (cells > MOST_CELLS)
            return false;
        if (tag == VIRTUAL_CALL || tag == VIRTUAL_CALL_WITH_ARGUMENTS)
            visit_call(walk, method, record);
        record += CELL * (1 + cells);
    }
    return record == end && !walk->records.has_failed;
}

static void visit_class(profile_walk *walk, uintptr_t klass) {
    bool is_array =
        (int32_t)safe_read_number(&walk->classes, klass + vm_fields.klass.layout_helper, 4) <= 0;
    uintptr_t methods =
        is_array ? 0 : safe_read_word(&walk->classes, klass + vm_fields.klass.methods);
    size_t count = methods ? safe_read_number(&walk->arrays, methods, 4) : 0;
    for (size_t i = 0; i < count && count < MOST_METHODS; i++) {
        uintptr_t method = safe_read_word(&walk->arrays, methods + ARRAY_HEADER + CELL * i);
        uintptr_t profile = safe_read_word(&walk->methods, method + vm_fields.profile.in_method);
        walk->unread += profile && !visit_profile(walk, method, profile);
    }
}

static void visit_loader(profile_walk *walk, uintptr_t loader) {
    for (uintptr_t klass = safe_read_word(&walk->classes, loader + vm_fields.loader.classes);
         klass && ++walk->links < MOST_LINKS;
         klass = safe_read_word(&walk->classes, klass + vm_fields.klass.next)) {
        /* A block that was read before this class was loaded would be out of date. */
        safe_reader_reset(&walk->arrays);
        safe_reader_reset(&walk->methods);
        visit_class(walk, klass);
        walk->unread += walk->arrays.has_failed || walk->methods.has_failed;
    }
}

uint64_t method_data_visit(void (*visit)(void *context, const call_profile *call), void *context) {
    profile_walk walk = {.visit = visit, .context = context, .width = method_data_width()};
    /* Version 17 has a second counter there if it was built with the interface for Graal. */
    walk.cells_before_rows = layout.version == 17 && vm_flag_address("EnableJVMCI") ? 2 : 1;
    safe_reader_reset(&walk.classes);
    for (uintptr_t loader = safe_read_word(&walk.classes, vm_fields.loader.first);
         loader && ++walk.links < MOST_LINKS;
         loader = safe_read_word(&walk.classes, loader + vm_fields.loader.next))
        visit_loader(&walk, loader);
    return walk.unread + (walk.classes.has_failed || walk.links >= MOST_LINKS);
}

static uintptr_t pool_slot(safe_reader *reader, uintptr_t pool, uint16_t index) {
    return safe_read_word(reader, pool + layout.pool.size + (size_t)CELL * index);
}

static void read_pool_text(safe_reader *reader, uintptr_t pool, uint16_t index, char *text) {
    uintptr_t symbol = pool_slot(reader, pool, index);
    size_t length = safe_read_number(reader, symbol + layout.symbol.length, 2);
    memset(text, 0, LONGEST_NAME);
    safe_read_bytes(reader, text, symbol + layout.symbol.text,
                    length < LONGEST_NAME ? length : LONGEST_NAME - 1);
}

/* Each slot of the constant pool that is followed here holds two indices of 16 bits. A method's
 * slot has its class and then its name and type. A class's has its name second, and that of a name
 * and type has its name first. */
vms_label method_data_operand(const call_profile *call) {
    safe_reader reader;
    safe_reader_reset(&reader);
    uintptr_t body = safe_read_word(&reader, call->method + layout.method.body);
    uintptr_t pool = safe_read_word(&reader, body + layout.body.pool);
    size_t operand = safe_read_number(&reader, body + layout.body.size + (size_t)call->bci + 1, 2);
    uintptr_t cache = safe_read_word(&reader, pool + vm_fields.calls.cache);
    uintptr_t entries = layout.version == 17
                            ? cache + vm_fields.calls.cache_size
                            : safe_read_word(&reader, cache + vm_fields.calls.array) + ARRAY_HEADER;
    uintptr_t entry = entries + operand * vm_fields.calls.entry_size;
    uintptr_t callee = pool_slot(
        &reader, pool, (uint16_t)safe_read_number(&reader, entry + vm_fields.calls.pool_index, 2));
    uint16_t class_index = (uint16_t)(pool_slot(&reader, pool, (uint16_t)callee) >> 16);
    uint16_t name_index = (uint16_t)pool_slot(&reader, pool, (uint16_t)(callee >> 16));
    char class_name[LONGEST_NAME], name[LONGEST_NAME], text[3 * LONGEST_NAME];
    read_pool_text(&reader, pool, class_index, class_name);
    read_pool_text(&reader, pool, name_index, name);
    const char *package_end = strrchr(class_name, '/');
    (void)snprintf(text, sizeof text, "receiver of %s.%s",
                   package_end ? package_end + 1 : class_name, name);
    return vms_label_intern(reader.has_failed ? "receiver" : text);
}
