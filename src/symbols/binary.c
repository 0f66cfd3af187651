#include "symbols/binary.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

#include "read/rows.h"
#include "symbols/demangle.h"

typedef struct code_range {
    uint64_t start;
    uint64_t end;
    const char *symbol;
    Dwarf_Die unit;
} code_range;

struct binary {
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf_Addr debug_bias;
    /* Both are arrays of code_range, sorted by start. They are needed because elfutils searches
     * symbols one by one, and finds units only through a section that Clang and Rust leave out. */
    GArray *symbols;
    GArray *units;
};

static int by_start(const void *a, const void *b) {
    const code_range *left = a, *right = b;
    if (left->start != right->start || !left->symbol)
        return order_of(left->start, right->start);
    /* Of several names for one function the last in this order is used. The shortest goes last,
     * because it is mostly the public one. */
    return order_of(strcspn(right->symbol, "@"), strcspn(left->symbol, "@"));
}

static void list_symbols(binary *file) {
    for (int i = 1, count = dwfl_module_getsymtab(file->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name =
            dwfl_module_getsym_info(file->module, i, &symbol, &start, NULL, NULL, NULL);
        code_range range = {.start = start, .end = start + symbol.st_size, .symbol = name};
        if (name && *name && symbol.st_size && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            g_array_append_val(file->symbols, range);
    }
    g_array_sort(file->symbols, by_start);
}

static void list_units(binary *file) {
    for (Dwarf_Die *unit = NULL;
         (unit = dwfl_module_nextcu(file->module, unit, &file->debug_bias));) {
        code_range range = {.unit = *unit};
        Dwarf_Addr base;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &range.start, &range.end)) > 0;)
            if (range.start)
                g_array_append_val(file->units, range);
    }
    g_array_sort(file->units, by_start);
}

static code_range *range_at(const GArray *ranges, uint64_t address) {
    guint low = 0;
    for (guint high = ranges->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(ranges, code_range, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    code_range *range = low ? &g_array_index(ranges, code_range, low - 1) : NULL;
    return range && address < range->end ? range : NULL;
}

bool binary_has_build_id(const binary *file, const uint8_t *wanted, size_t size) {
    const unsigned char *bits;
    GElf_Addr address;
    int found = dwfl_module_build_id(file->module, &bits, &address);
    return found == (int)size && (!size || !memcmp(bits, wanted, size));
}

/* Some systems set the variable for every user, and elfutils would then download what it lacks. */
void binary_choose_servers(void) {
    const char *servers = g_getenv("VMSCOPE_DEBUGINFOD_URLS");
    g_setenv("DEBUGINFOD_URLS", servers ? servers : "", TRUE);
}

static binary *open_elf(const char *path) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    g_autoptr(binary) file = g_new0(binary, 1);
    file->symbols = g_array_new(FALSE, FALSE, sizeof(code_range));
    file->units = g_array_new(FALSE, FALSE, sizeof(code_range));
    file->session = dwfl_begin(&callbacks);
    file->module = dwfl_report_elf(file->session, path, path, -1, 0, true);
    dwfl_report_end(file->session, NULL, NULL);
    Dwarf_Addr bias;
    return file->module && dwfl_module_getelf(file->module, &bias) ? g_steal_pointer(&file) : NULL;
}

static binary *with_lists(binary *file) {
    list_symbols(file);
    list_units(file);
    return file;
}

binary *binary_open(const char *path, const uint8_t *build_id, size_t build_id_size) {
    binary_choose_servers();
    g_autoptr(binary) file = open_elf(path);
    return file && binary_has_build_id(file, build_id, build_id_size)
               ? with_lists(g_steal_pointer(&file))
               : NULL;
}

binary *binary_open_any_build(const char *path) {
    binary *file = open_elf(path);
    return file ? with_lists(file) : NULL;
}

void binary_close(binary *file) {
    dwfl_end(file->session);
    g_array_unref(file->symbols);
    g_array_unref(file->units);
    g_free(file);
}

static const char *text_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number)
               ? 0
               : (uint32_t)number;
}

/* Goes down from `scope` to the address, and adds each function on the way. */
static void add_scopes(GArray *frames, Dwarf_Die *unit, Dwarf_Die *scope, Dwarf_Addr address,
                       const char *symbol, int levels_left) {
    Dwarf_Die child;
    guint before = frames->len;
    for (int status = levels_left ? dwarf_child(scope, &child) : 1;
         !status && frames->len == before; status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        bool may_hold_code =
            tag == DW_TAG_namespace || tag == DW_TAG_module ||
            (!before && (tag == DW_TAG_structure_type || tag == DW_TAG_class_type));
        if (!may_hold_code && dwarf_haspc(&child, address) <= 0)
            continue;
        const char *name = text_of(&child, DW_AT_linkage_name);
        name = name                                                  ? name
               : !before && symbol && g_str_has_prefix(symbol, "_Z") ? symbol
                                                                     : dwarf_diename(&child);
        if (is_function && before)
            g_array_index(frames, source_frame, before - 1).line =
                number_of(&child, DW_AT_call_line);
        if (is_function) {
            const char *file = dwarf_decl_file(&child), *folder = text_of(unit, DW_AT_comp_dir);
            source_frame frame = {demangle_symbol(name ? name : "(anonymous)"),
                                  file && folder && g_path_is_absolute(folder)
                                      ? g_canonicalize_filename(file, folder)
                                      : g_strdup(file),
                                  number_of(&child, DW_AT_decl_line), 0};
            g_array_append_val(frames, frame);
        }
        add_scopes(frames, unit, &child, address, symbol, levels_left - 1);
    }
}

static void clear_frame(void *element) {
    g_free(((source_frame *)element)->name);
    g_free(((source_frame *)element)->file);
}

GArray *binary_frames_at(binary *file, uint64_t address) {
    enum { DEEPEST_SCOPE = 128 };
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(source_frame));
    g_array_set_clear_func(frames, clear_frame);
    const code_range *symbol = range_at(file->symbols, address);
    Dwarf_Addr in_debug = address - file->debug_bias;
    code_range *unit = range_at(file->units, in_debug);
    if (unit)
        add_scopes(frames, &unit->unit, &unit->unit, in_debug, symbol ? symbol->symbol : NULL,
                   DEEPEST_SCOPE);
    int line;
    if (frames->len && dwarf_lineno(dwarf_getsrc_die(&unit->unit, in_debug), &line) == 0)
        g_array_index(frames, source_frame, frames->len - 1).line = (uint32_t)line;
    if (!frames->len && symbol) {
        source_frame frame = {.name = demangle_symbol(symbol->symbol)};
        g_array_append_val(frames, frame);
    }
    return frames;
}
