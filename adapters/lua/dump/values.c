#include "values.h"

#include <lua/dump/vm.h>

/* A node starts with its value, and has the pointer of its key at the same place in all versions.
 */
enum {
    NODE_KEY = 16,
    NODE_KEY_TAG = LUA_VERSION_NUM >= 504 ? 9 : 24,
    NODE_SIZE = LUA_VERSION_NUM >= 504   ? 24
                : LUA_VERSION_NUM == 503 ? 32
                                         : 40,
    LONGEST_KEY = 160,
    MOST_NODE_BITS = 30
};

uintptr_t text_of(uintptr_t string, size_t *length) {
    vm_string copy;
    if (!VMD_READ(copy, string) || (copy.tag & VM_TAG_MASK) != LUA_TSTRING)
        return 0;
    /* The text is inside the string, or just after it, or elsewhere. */
    uintptr_t text = (uintptr_t)vm_text(&copy, length), offset = text - (uintptr_t)&copy;
    return offset <= sizeof copy ? string + offset : text;
}

uintptr_t code_of(const vm_value *value, bool *is_script) {
    vm_closure closure;
    vm_value copy = *value;
    *is_script = false;
    if ((value->tag & VM_TAG_MASK) != LUA_TFUNCTION)
        return 0;
    if (LUA_VERSION_NUM == 501 || value->tag != VM_LIGHT_FUNCTION) {
        if (!VMD_READ(closure, value->pointer) || (closure.tag & VM_TAG_MASK) != LUA_TFUNCTION)
            return 0;
        copy.pointer = &closure;
    }
    *is_script = vm_is_script(&copy);
    return (uintptr_t)vm_code(&copy);
}

/* Where a table has the bits of its number of nodes, and the nodes. That changed within 5.2, and
 * Redis has added a field to 5.1. */
static const struct {
    ptrdiff_t bits, nodes;
} table_layouts[] = {
#if LUA_VERSION_NUM == 501
    {11, 32}, {16, 40}
#elif LUA_VERSION_NUM == 502
    {11, 24}, {11, 32}
#else
    {11, 24}
#endif
};

static void add_fields(uintptr_t node, size_t count, vmd_list *fields) {
    vm_value value;
    for (; count && VMD_READ(value, node); count--, node += NODE_SIZE) {
        bool is_script;
        vm_field field = {.function = code_of(&value, &is_script)};
        field.table = (value.tag & VM_TAG_MASK) == LUA_TTABLE ? (uintptr_t)value.pointer : 0;
        if ((!field.table && !field.function) ||
            (vmd_word(node, NODE_KEY_TAG) & VM_TAG_MASK) != LUA_TSTRING)
            continue;
        size_t length = 0;
        uintptr_t key = text_of(vmd_word(node, NODE_KEY), &length);
        if (length <= LONGEST_KEY && (field.key = vmd_text(key, length)) && key)
            VMD_ADD(fields, vm_field) = field;
    }
}

/* Nothing is found by the wrong layout, since a key must be a string both by its tag and itself. */
void vm_fields(uintptr_t table, vmd_list *fields) {
    size_t before = fields->count;
    for (size_t i = 0; i < sizeof table_layouts / sizeof *table_layouts; i++) {
        uint8_t bits = (uint8_t)vmd_word(table, table_layouts[i].bits);
        if (tag_of(table) != LUA_TTABLE || bits > MOST_NODE_BITS || fields->count > before)
            continue;
        size_t count = (size_t)1 << bits;
        add_fields(vmd_word(table, table_layouts[i].nodes),
                   count < VM_MOST_FIELDS ? count : VM_MOST_FIELDS, fields);
    }
}
