#include "values.h"

#include <string.h>

enum { IDS_IN_ROW = 512, LAST_OPERATOR = 255, ID_SCOPE_BITS = 4, MOST_VARIABLES = 4096 };

/* An array of arrays, with a string and a symbol for each id. */
static VALUE symbols;

const char *string_of(VALUE string) {
    if (!has_type(string, RUBY_T_STRING))
        return NULL;
    VALUE flags = flags_of(string);
#if RUBY_SINCE(3, 3)
    size_t length = VMD_FIELD(string, struct RString, len);
#else
    size_t length = flags & RSTRING_NOEMBED
                        ? VMD_FIELD(string, struct RString, as.heap.len)
                        : (flags & RSTRING_EMBED_LEN_MASK) >> RSTRING_EMBED_LEN_SHIFT;
#endif
    return vmd_text(flags & RSTRING_NOEMBED ? VMD_FIELD(string, struct RString, as.heap.ptr)
                                            : string + offsetof(struct RString, as.embed.ary),
                    length);
}

VALUE element_of(VALUE array, size_t index) {
    VALUE flags = flags_of(array);
    bool is_embedded = flags & RARRAY_EMBED_FLAG;
    size_t length = is_embedded ? (flags & RARRAY_EMBED_LEN_MASK) >> RARRAY_EMBED_LEN_SHIFT
                                : VMD_FIELD(array, struct RArray, as.heap.len);
    if (!has_type(array, RUBY_T_ARRAY) || index >= length)
        return 0;
    return vmd_word(is_embedded ? array + offsetof(struct RArray, as.ary)
                                : VMD_FIELD(array, struct RArray, as.heap.ptr),
                    (ptrdiff_t)index * WORD);
}

/* In 4.0 the low bit of the type says that the structure is inside the object. */
uintptr_t data_of(VALUE object, const char *type_name) {
    if (!has_type(object, RUBY_T_DATA))
        return 0;
    uintptr_t type = VMD_FIELD(object, struct RTypedData, type);
    uintptr_t name = VMD_FIELD(type & ~(uintptr_t)1, rb_data_type_t, wrap_struct_name);
    if (!vmd_is(vmd_text(name, strlen(type_name) + 1), type_name))
        return 0;
    return type & 1 ? object + offsetof(struct RTypedData, data)
                    : VMD_FIELD(object, struct RTypedData, data);
}

static const char *name_in(VALUE table, ID id) {
    size_t serial = id > LAST_OPERATOR ? id >> ID_SCOPE_BITS : id;
    return string_of(element_of(element_of(table, serial / IDS_IN_ROW), 2 * (serial % IDS_IN_ROW)));
}

const char *name_of_id(ID id) { return name_in(symbols, id); }

/* No build exports the table. It is two words after the count of ids, and knows the operators. */
static void find_symbols(void *context, uintptr_t address, const uintptr_t *words, size_t count) {
    (void)context, (void)address;
    for (size_t i = 0; i < count && !symbols; i++)
        if ((i < 2 || (words[i - 2] > LAST_OPERATOR && words[i - 2] <= UINT32_MAX)) &&
            vmd_is(name_in(words[i], '+'), "+"))
            symbols = words[i];
}

bool values_find_symbols(void) {
    symbols = 0;
    vmd->scan(vmd, VMD_RUNTIME_DATA, find_symbols, NULL);
    return symbols;
}

#if RUBY_SINCE(4, 0)
static VALUE path_of(VALUE klass) { return vmd_word(klass, CLASS_PATH); }
static VALUE attached_to(VALUE singleton) { return vmd_word(singleton, CLASS_ATTACHED); }
#else
static VALUE variable_of(VALUE klass, const char *name) {
    uintptr_t table = vmd_word(vmd_word(klass, CLASS_EXTENSION), EXTENSION_VARIABLES);
    uintptr_t at = VMD_FIELD(table, struct st_table, entries);
    size_t count = VMD_FIELD(table, struct st_table, entries_bound);
    struct {
        VALUE hash, id, value;
    } entry;
    for (size_t i = 0; i < count && i < MOST_VARIABLES && VMD_READ(entry, at); i++) {
        if (entry.hash != ~(VALUE)0 && vmd_is(name_of_id(entry.id), name))
            return entry.value;
        at += sizeof entry;
    }
    return 0;
}

static VALUE path_of(VALUE klass) { return variable_of(klass, "__classpath__"); }
static VALUE attached_to(VALUE singleton) { return variable_of(singleton, "__attached__"); }
#endif

static bool is_module(VALUE object) {
    return has_type(object, RUBY_T_CLASS) || has_type(object, RUBY_T_MODULE);
}

static const char *name_of_module(VALUE module) {
    const char *path = is_module(module) ? string_of(path_of(module)) : NULL;
    return path ? path : has_type(module, RUBY_T_MODULE) ? "#<Module>" : "#<Class>";
}

const char *prefix_of_owner(VALUE owner) {
    if (has_type(owner, RUBY_T_ICLASS))
        owner = VMD_FIELD(owner, struct RBasic, klass);
    if (!has_type(owner, RUBY_T_CLASS) || !(flags_of(owner) & RUBY_FL_SINGLETON))
        return vmd_format("%s#", name_of_module(owner));
    VALUE receiver = attached_to(owner);
    if (is_module(receiver))
        return vmd_format("%s.", name_of_module(receiver));
    /* The modules that extend an object come before its class. */
    VALUE klass = vmd_word(owner, CLASS_SUPER);
    for (int i = 0; i < MOST_VARIABLES && has_type(klass, RUBY_T_ICLASS); i++)
        klass = vmd_word(klass, CLASS_SUPER);
    return vmd_format("#<%s>.", name_of_module(klass));
}
