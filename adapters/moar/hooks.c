/* libmoar reaches even its own functions through relocations: call slots, and the tables from which
 * its JIT takes addresses. vms_redirect leaves those of the defining object alone. */
#include "hooks.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_HOOKS = 96, MOST_SLOTS = 256 };

typedef struct library {
    uintptr_t base;
    const Elf64_Dyn *dynamic;
    uintptr_t sealed_start, sealed_end; /* The pages that the linker has made read-only. */
} library;

typedef struct patches {
    const hook *hooks[MOST_HOOKS];
    bool is_found[MOST_HOOKS];
    size_t hook_count;
    struct {
        uintptr_t *address;
        uintptr_t value;
    } slots[MOST_SLOTS];
    size_t slot_count;
} patches;

static int take_if_libmoar(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    library found = {.base = object->dlpi_addr};
    uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1);
    bool holds_vm = false;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uintptr_t start = found.base + segment->p_vaddr;
        if (segment->p_type == PT_LOAD)
            holds_vm |= (uintptr_t)MVM_interp_run - start < segment->p_memsz;
        if (segment->p_type == PT_DYNAMIC)
            found.dynamic = (const Elf64_Dyn *)start;
        if (segment->p_type == PT_GNU_RELRO) {
            found.sealed_start = start & page_mask;
            found.sealed_end = (start + segment->p_memsz) & page_mask;
        }
    }
    if (holds_vm)
        *(library *)context = found;
    return holds_vm;
}

static uintptr_t dynamic_value(const library *vm, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = vm->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc has added the base to these already, and musl has not. */
static const void *dynamic_address(const library *vm, Elf64_Sxword tag) {
    uintptr_t value = dynamic_value(vm, tag);
    return (const void *)(value < vm->base ? vm->base + value : value);
}

static bool find_slots(const library *vm, const Elf64_Rela *first, const Elf64_Rela *end,
                       patches *wanted) {
    const Elf64_Sym *symbols = dynamic_address(vm, DT_SYMTAB);
    const char *names = dynamic_address(vm, DT_STRTAB);
    for (const Elf64_Rela *relocation = first; relocation < end; relocation++) {
        const char *name = names + symbols[ELF64_R_SYM(relocation->r_info)].st_name;
        for (size_t i = 0; *name && i < wanted->hook_count; i++) {
            if (strcmp(name, wanted->hooks[i]->name) != 0)
                continue;
            if (wanted->slot_count == MOST_SLOTS)
                return false;
            wanted->is_found[i] = true;
            wanted->slots[wanted->slot_count].address =
                (uintptr_t *)(vm->base + relocation->r_offset);
            wanted->slots[wanted->slot_count++].value = (uintptr_t)wanted->hooks[i]->replacement;
        }
    }
    return true;
}

static bool find_all_slots(const library *vm, patches *wanted) {
    const Elf64_Rela *data = dynamic_address(vm, DT_RELA), *calls = dynamic_address(vm, DT_JMPREL);
    /* Relocations that name no symbol come first, and are nearly all. */
    if (!find_slots(vm, data + dynamic_value(vm, DT_RELACOUNT),
                    data + dynamic_value(vm, DT_RELASZ) / sizeof *data, wanted) ||
        !find_slots(vm, calls, calls + dynamic_value(vm, DT_PLTRELSZ) / sizeof *calls, wanted))
        return false;
    return !memchr(wanted->is_found, false, wanted->hook_count);
}

static bool protect(const library *vm, int protection) {
    return vm->sealed_start == vm->sealed_end ||
           mprotect((void *)vm->sealed_start, vm->sealed_end - vm->sealed_start, protection) == 0;
}

bool hooks_install(const hook *const *lists, size_t count) {
    patches wanted = {0};
    for (size_t i = 0; i < count; i++) {
        for (const hook *each = lists[i]; each && each->name; each++) {
            if (wanted.hook_count == MOST_HOOKS)
                return false;
            wanted.hooks[wanted.hook_count++] = each;
        }
    }
    library vm = {0};
    dl_iterate_phdr(take_if_libmoar, &vm);
    if (!vm.dynamic || !find_all_slots(&vm, &wanted) || !protect(&vm, PROT_READ | PROT_WRITE))
        return false;
    for (size_t i = 0; i < wanted.slot_count; i++)
        __atomic_store_n(wanted.slots[i].address, wanted.slots[i].value, __ATOMIC_RELEASE);
    protect(&vm, PROT_READ);
    return true;
}
