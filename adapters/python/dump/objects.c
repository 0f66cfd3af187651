#include "objects.h"

#include "../text.h"

enum { MOST_ITEMS = 1 << 22, MOST_BYTES = 1 << 24, MOST_BASES = 64, NAME_SIZE = 128 };

/* text.c tries this type first. No object of another process has it, so it goes by their flags. */
PyTypeObject PyUnicode_Type;

typedef struct known_name {
    uintptr_t address;
    const char *name;
} known_name;

static known_name type_names[251];

void objects_forget(void) { memset(type_names, 0, sizeof type_names); }

const char *c_string_at(uintptr_t address) {
    char text[NAME_SIZE];
    return text_read_c(text, sizeof text, (const char *)address, vmd_read) ? vmd->keep(vmd, text)
                                                                           : NULL;
}

const char *name_of_type(py_object type) {
    uintptr_t address = VMD_FIELD(type, PyTypeObject, tp_name);
    known_name *known = &type_names[address % (sizeof type_names / sizeof *type_names)];
    if (known->address != address)
        *known = (known_name){address, c_string_at(address)};
    return known->name;
}

bool has_type(py_object object, const char *names) {
    return vmd_is(name_of_type(type_of(object)), names);
}

py_object base_named(py_object object, const char *name) {
    py_object type = type_of(object);
    for (int i = 0; type && i < MOST_BASES; i++, type = VMD_FIELD(type, PyTypeObject, tp_base))
        if (vmd_is(name_of_type(type), name))
            return type;
    return 0;
}

const char *string_of(py_object string) {
    char text[TEXT_SIZE];
    return text_read(text, (const PyObject *)string, vmd_read) ? vmd->keep(vmd, text) : NULL;
}

uint64_t integer_of(py_object integer) {
#if PYTHON_FROM(12)
    size_t count = VMD_FIELD(integer, PyLongObject, long_value.lv_tag) >> _PyLong_NON_SIZE_BITS;
    uintptr_t first = integer + offsetof(PyLongObject, long_value.ob_digit);
#else
    size_t count = VMD_FIELD(integer, PyVarObject, ob_size);
    uintptr_t first = integer + offsetof(PyLongObject, ob_digit);
#endif
    digit digits[64 / PyLong_SHIFT + 1];
    uint64_t value = 0;
    if (count > sizeof digits / sizeof *digits || !has_type(integer, "int") ||
        !vmd_read(digits, (const void *)first, count * sizeof *digits))
        return 0;
    while (count--)
        value = value << PyLong_SHIFT | digits[count];
    return value;
}

uint8_t *bytes_of(py_object bytes, size_t *size) {
    *size = VMD_FIELD(bytes, PyVarObject, ob_size);
    uint8_t *copy = *size < MOST_BYTES ? malloc(*size + 1) : NULL;
    if (copy && vmd_read(copy, (const void *)(bytes + offsetof(PyBytesObject, ob_sval)), *size))
        return copy;
    free(copy);
    *size = 0;
    return NULL;
}

/* Instances of a class share their keys, and each has only its `values`. */
static void items_in(uintptr_t keys, uintptr_t values, vmd_list *items) {
    PyDictKeysObject head;
    if (!VMD_READ(head, keys) || head.dk_log2_index_bytes > 30 || head.dk_nentries > MOST_ITEMS)
        return;
    bool has_hashes = head.dk_kind == DICT_KEYS_GENERAL;
    uintptr_t entry = keys + offsetof(PyDictKeysObject, dk_indices) +
                      ((size_t)1 << head.dk_log2_index_bytes) +
                      (has_hashes ? offsetof(PyDictKeyEntry, me_key) : 0);
    dict_item item;
    for (Py_ssize_t i = 0; i < head.dk_nentries && VMD_READ(item, entry); i++) {
        entry += has_hashes ? sizeof(PyDictKeyEntry) : sizeof(PyDictUnicodeEntry);
        if (values)
            item.value = vmd_word(values + offsetof(PyDictValues, values), i * sizeof(PyObject *));
        if (item.key && item.value)
            VMD_ADD(items, dict_item) = item;
    }
}

void items_of(py_object dict, vmd_list *items) {
    if (VMD_FIELD(type_of(dict), PyTypeObject, tp_flags) & Py_TPFLAGS_DICT_SUBCLASS)
        items_in(VMD_FIELD(dict, PyDictObject, ma_keys), VMD_FIELD(dict, PyDictObject, ma_values),
                 items);
}

static py_object take_named(vmd_list *items, const char *key) {
    py_object found = 0;
    VMD_EACH(dict_item, item, items) {
        if (!found && VMD_FIELD(item->key, PyASCIIObject, length) == strlen(key) &&
            vmd_is(string_of(item->key), key))
            found = item->value;
    }
    free(items->items);
    return found;
}

py_object item_named(py_object dict, const char *key) {
    vmd_list items = {0};
    items_of(dict, &items);
    return take_named(&items, key);
}

/* Gives the dictionary that the interpreter manages for an object, or else sets `values`. */
static py_object managed_dict(py_object object, const PyTypeObject *type, uintptr_t *values) {
    const ptrdiff_t word = sizeof(PyObject *);
#if PYTHON_FROM(13)
    (void)word;
    if (type->tp_flags & Py_TPFLAGS_INLINE_VALUES)
        *values = object + (uintptr_t)type->tp_basicsize;
    return vmd_word(object, MANAGED_DICT_OFFSET);
#elif PYTHON_FROM(12)
    (void)type;
    uintptr_t either = vmd_word(object, -3 * word);
    *values = either & 1 ? either + 1 : 0;
    return *values ? 0 : either;
#else
    (void)type;
    *values = vmd_word(object, -4 * word);
    return vmd_word(object, -3 * word);
#endif
}

py_object attribute_of(py_object object, const char *name) {
    PyTypeObject type;
    if (!VMD_READ(type, type_of(object)))
        return 0;
    uintptr_t values = 0;
    py_object dict = type.tp_flags & Py_TPFLAGS_MANAGED_DICT ? managed_dict(object, &type, &values)
                     : type.tp_dictoffset > 0                ? vmd_word(object, type.tp_dictoffset)
                                                             : 0;
    if (dict || !values)
        return item_named(dict, name);
    vmd_list items = {0};
    items_in(VMD_FIELD(type_of(object), PyHeapTypeObject, ht_cached_keys), values, &items);
    return take_named(&items, name);
}

void members_of(py_object collection, vmd_list *members) {
    bool is_list = has_type(collection, "list");
    if (!is_list && !has_type(collection, "set"))
        return;
    size_t count = is_list ? VMD_FIELD(collection, PyVarObject, ob_size)
                           : VMD_FIELD(collection, PySetObject, mask) + 1;
    uintptr_t at = is_list ? VMD_FIELD(collection, PyListObject, ob_item)
                           : VMD_FIELD(collection, PySetObject, table);
    py_object member;
    for (size_t i = 0; i < count && i < MOST_ITEMS && VMD_READ(member, at); i++) {
        /* A set marks the place of a former member by its hash. */
        if (member && (is_list || (Py_hash_t)VMD_FIELD(at, setentry, hash) != -1))
            VMD_ADD(members, py_object) = member;
        at += is_list ? sizeof member : sizeof(setentry);
    }
}
