/* libmoar reaches even its own functions through relocations: call slots, and the tables from which
 * its JIT takes addresses. vms_redirect leaves those of the defining object alone. */
#include "hooks.h"

#include <string.h>
#include <sys/mman.h>

#include "../common/loaded_objects.h"

enum { MOST_HOOKS = 96, MOST_SLOTS = 256 };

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

static bool find_slots(const loaded_object *vm, const Elf64_Rela *first, const Elf64_Rela *end,
                       patches *wanted) {
    const Elf64_Sym *symbols = loaded_object_table(vm, DT_SYMTAB);
    const char *names = loaded_object_table(vm, DT_STRTAB);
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

static bool find_all_slots(const loaded_object *vm, patches *wanted) {
    const Elf64_Rela *data = loaded_object_table(vm, DT_RELA),
                     *calls = loaded_object_table(vm, DT_JMPREL);
    /* Relocations that name no symbol come first, and are nearly all. */
    if (!find_slots(vm, data + loaded_object_value(vm, DT_RELACOUNT),
                    data + loaded_object_value(vm, DT_RELASZ) / sizeof *data, wanted) ||
        !find_slots(vm, calls, calls + loaded_object_value(vm, DT_PLTRELSZ) / sizeof *calls,
                    wanted))
        return false;
    return !memchr(wanted->is_found, false, wanted->hook_count);
}

static bool protect(const loaded_object *vm, int protection) {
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
    loaded_object vm = loaded_object_at((uintptr_t)MVM_interp_run);
    if (!vm.dynamic || !find_all_slots(&vm, &wanted) || !protect(&vm, PROT_READ | PROT_WRITE))
        return false;
    for (size_t i = 0; i < wanted.slot_count; i++)
        __atomic_store_n(wanted.slots[i].address, wanted.slots[i].value, __ATOMIC_RELEASE);
    protect(&vm, PROT_READ);
    return true;
}
