/* Cells, and a mark-and-sweep collector. */
#include <stdlib.h>

#include "vm.h"

enum { LEAST_CELLS = 10000 };

const char *type_name(value_type type) {
    return (const char *[]){"nil", "integer", "real", "cell"}[type];
}

static void mark(machine *vm) {
    for (fiber *each = vm->fibers; each < vm->fibers + MOST_FIBERS; each++)
        for (size_t i = 0; i < each->height; i++)
            for (value held = each->values[i]; held.type == CELL && !held.cell->is_marked;
                 held = held.cell->content)
                held.cell->is_marked = true;
}

static void sweep(machine *vm) {
    for (cell **link = &vm->cells, *each; (each = *link);) {
        if (each->is_marked) {
            each->is_marked = false;
            link = &each->older;
            continue;
        }
        *link = each->older;
        vm->cell_count--;
        vms_free(vm->thread, (uintptr_t)each, sizeof *each, VMS_FREED_BY_COLLECTOR);
        free(each);
    }
}

static void collect(machine *vm) {
    vms_gc gc = {.size = sizeof gc};
    locate(vm);
    vms_gc_begin(vm->thread, &gc, VMS_GC_FULL);
    mark(vm);
    sweep(vm);
    gc.retained_bytes = vm->cell_count * sizeof(cell); /* The other figures stay unavailable. */
    vms_gc_end(vm->thread, &gc);
    vm->next_collection = 2 * vm->cell_count;
}

cell *new_cell(machine *vm) {
    if (vm->cell_count >= LEAST_CELLS && vm->cell_count >= vm->next_collection)
        collect(vm);
    cell *made = malloc(sizeof *made);
    if (!made)
        fail("out of", "memory");
    *made = (cell){.older = vm->cells};
    vm->cells = made;
    vm->cell_count++;
    if (vms_alloc_wanted(vm->thread, sizeof *made)) {
        locate(vm);
        vms_alloc(vm->thread, (uintptr_t)made, sizeof *made, vms_label_intern("cell"), 0, 0);
    }
    return made;
}

void free_heap(machine *vm) {
    for (cell *each = vm->cells, *older; each; each = older) {
        older = each->older;
        vms_free(vm->thread, (uintptr_t)each, sizeof *each, VMS_FREED_DIRECTLY);
        free(each);
    }
}
