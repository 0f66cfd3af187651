#include "inspect/target_symbols.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* An upgrade may have replaced the file. The kernel still offers the one that is mapped: to anyone
 * if it is the program, and else only to the privileged. */
static int open_file(const target *process, const target_module *module) {
    g_autofree char *mapped =
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->pid,
                        module->first->start, module->first->end);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", process->pid);
    g_autofree char *program_path = g_file_read_link(program, NULL);
    if (!g_strcmp0(program_path, module->path))
        return open(program, O_RDONLY | O_CLOEXEC);
    int file = target_open_file(process, module->path);
    if (file < 0 && g_file_test(mapped, G_FILE_TEST_IS_REGULAR))
        file = open(mapped, O_RDONLY | O_CLOEXEC);
    return file;
}

static Elf *elf_of(const target *process, target_module *module) {
    if (module->is_tried)
        return module->elf;
    module->is_tried = true;
    int file = open_file(process, module);
    if (file < 0)
        return NULL;
    elf_version(EV_CURRENT);
    module->elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    elf_cntl(module->elf, ELF_C_FDREAD);
    close(file);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(module->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD) {
            module->bias = module->first->start - (segment.p_vaddr - segment.p_offset);
            break;
        }
    return module->elf;
}

typedef struct symbol_table {
    const Elf64_Sym *symbols;
    size_t count;
    const char *names;
    size_t names_size;
} symbol_table;

static symbol_table table_of(const target *process, target_module *module, unsigned type) {
    Elf *elf = elf_of(process, module);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         gelf_getclass(elf) == ELFCLASS64 && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        const Elf_Data *symbols = elf_getdata(section, NULL);
        const Elf_Data *names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
        if (symbols && symbols->d_buf && names && names->d_buf && names->d_size &&
            !((const char *)names->d_buf)[names->d_size - 1])
            return (symbol_table){symbols->d_buf, symbols->d_size / sizeof(Elf64_Sym), names->d_buf,
                                  names->d_size};
    }
    return (symbol_table){0};
}

static const char *defined_name(const symbol_table *table, const Elf64_Sym *symbol) {
    return symbol->st_shndx && symbol->st_name < table->names_size ? table->names + symbol->st_name
                                                                   : "";
}

static uint64_t find(const target *process, target_module *module, unsigned type,
                     const char *name) {
    symbol_table table = table_of(process, module, type);
    for (size_t i = 0; i < table.count; i++) {
        const char *each = defined_name(&table, &table.symbols[i]);
        if (*each == *name && !strcmp(each, name))
            return module->bias + table.symbols[i].st_value;
    }
    return 0;
}

uint64_t target_symbol(target *process, const char *name, target_module **found_in) {
    for (guint i = 0; i < process->modules->len; i++) {
        target_module *module = &g_array_index(process->modules, target_module, i);
        uint64_t address = find(process, module, SHT_DYNSYM, name);
        if (address && found_in)
            *found_in = module;
        if (address)
            return address;
    }
    return 0;
}

uint64_t target_symbol_in(target *process, target_module *module, const char *name) {
    uint64_t address = find(process, module, SHT_DYNSYM, name);
    return address ? address : find(process, module, SHT_SYMTAB, name);
}

static char *name_in(const target *process, target_module *module, uint64_t address) {
    const unsigned types[] = {SHT_DYNSYM, SHT_SYMTAB};
    for (size_t which = 0; which < G_N_ELEMENTS(types); which++) {
        symbol_table table = table_of(process, module, types[which]);
        for (const Elf64_Sym *each = table.symbols; each != table.symbols + table.count; each++)
            if (module->bias + each->st_value == address &&
                ELF64_ST_TYPE(each->st_info) == STT_FUNC && *defined_name(&table, each))
                return g_strdup(defined_name(&table, each));
    }
    g_autofree char *file = g_path_get_basename(module->path);
    return g_strdup_printf("%s+0x%" PRIx64, file, address - module->first->start);
}

char *target_function_name(target *process, uint64_t address) {
    for (guint i = 0; i < process->modules->len; i++) {
        target_module *module = &g_array_index(process->modules, target_module, i);
        if (address >= module->first->start && address < module->end)
            return name_in(process, module, address);
    }
    return NULL;
}

const char *target_module_bytes(target *process, target_module *module, size_t *size) {
    return elf_rawfile(elf_of(process, module), size);
}
