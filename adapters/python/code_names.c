#include "code_names.h"

static char standard_library[TEXT_SIZE];

/* By the id that a nameless function's name and line give: where the body of the first such
 * function starts, and SHARES_LINE once there is another. The recorder bounds the ids. */
static vms_map first_on_line;
#define SHARES_LINE (UINT64_C(1) << 63)

void code_names_install(PyObject *library) { text_read(standard_library, library, read_directly); }

/* Modules that are built into the executable go by names such as "<frozen importlib.util>". Their
 * source is in the standard library all the same. */
static void locate_frozen(char file[TEXT_SIZE]) {
    char module[128];
    if (!*standard_library || sscanf(file, "<frozen %127[^>]>", module) != 1)
        return;
    for (char *dot; (dot = strchr(module, '.'));)
        *dot = '/';
    snprintf(file, TEXT_SIZE, "%.3900s/%s.py", standard_library, module);
}

/* Dataclasses, named tuples and their like compile a template for each class, and then give the
 * function its real name. A closure's code is shared by functions of many names, such as those
 * that a decorator wraps, so it keeps its own. */
static void name_generated(code_description *description) {
    static char name[TEXT_SIZE], module[TEXT_SIZE];
    const char maker[] = "__create_fn__.<locals>.";
    bool is_dataclass = !strncmp(description->name, maker, strlen(maker));
    PyFunctionObject function;
    if (*description->file != '<' || (!is_dataclass && strstr(description->name, "<locals>")) ||
        !description->function ||
        !description->read(&function.ob_base, description->function, sizeof(PyObject)) ||
        function.ob_base.ob_type != &PyFunction_Type || !object_seems_alive(&function.ob_base) ||
        !description->read(&function, description->function, sizeof function) ||
        function.func_code != (const PyObject *)description->code ||
        !text_read(name, function.func_qualname, description->read) || !*name)
        return;
    bool has_module = is_dataclass && text_read(module, function.func_module, description->read) &&
                      strcmp(module, "__main__") != 0;
    snprintf(description->name, TEXT_SIZE, "%.1000s%s%.3000s", has_module ? module : "",
             has_module ? "." : "", name);
}

static const char *name_with_place(const code_description *description, source_position body) {
    static char name[TEXT_SIZE];
    char line[32] = "";
    if (body.line != description->first_line)
        snprintf(line, sizeof line, "line %u, ", body.line);
    snprintf(name, sizeof name, "%.4000s (%scolumn %u)", description->name, line, body.column);
    return name;
}

/* Nothing leads from a code object to its neighbours, so a function gets its column only once a
 * second one has turned up on its line. */
static vms_fn tell_apart(const code_description *description, vms_fn shared,
                         const vms_lessee *lessee) {
    source_position body = description->body;
    uint64_t place = (uint64_t)(body.line & INT32_MAX) << 32 | body.column;
    uint64_t first = vms_map_get(&first_on_line, shared, 0);
    if (!first)
        vms_map_put(&first_on_line, shared, 0, place);
    if (!first || (first & ~SHARES_LINE) == place)
        return shared;
    if (!(first & SHARES_LINE)) {
        vms_map_put(&first_on_line, shared, 0, first | SHARES_LINE);
        source_position other = {(uint32_t)(first >> 32), (uint32_t)first};
        vms_fn_describe(shared, name_with_place(description, other), description->file,
                        description->first_line);
    }
    return vms_fn_lease(lessee, name_with_place(description, body), description->file,
                        description->first_line);
}

/* Such as a lambda or a generator expression. */
static bool is_nameless(const char *name) {
    size_t length = strlen(name);
    return length && name[length - 1] == '>' && strcmp(name, "<module>") != 0;
}

vms_fn code_names_lease(code_description *description, const vms_lessee *lessee) {
    locate_frozen(description->file);
    name_generated(description);
    vms_fn fn = vms_fn_lease(lessee, description->name, description->file, description->first_line);
    bool may_share_line = is_nameless(description->name) && description->body.column;
    return may_share_line && fn != VMS_FN_UNKNOWN ? tell_apart(description, fn, lessee) : fn;
}

static bool has_not_lapsed(void *unused, vms_map_entry *entry) {
    (void)unused;
    return vms_fn_get((vms_fn)entry->key).name;
}

void code_names_drop_lapsed(void) { vms_map_visit(&first_on_line, has_not_lapsed, NULL); }
