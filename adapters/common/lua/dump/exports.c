#include "exports.h"

#include <stdlib.h>
#include <string.h>

#include "vm.h"

/* The search ends here, since a program that has more tables than this keeps its data in them. */
enum { MOST_TABLES = 2048 };

typedef struct export {
    uintptr_t identity;
    const char *name;
}
export;

typedef struct state_exports {
    uintptr_t state;
    vmd_list all; /* By identity, with the best name first. */
} state_exports;

typedef struct place {
    uintptr_t table;
    const char *prefix;
    int levels; /* Of tables under it that are searched too. */
} place;

static vmd_list states;

static uintptr_t table_named(uintptr_t table, const char *key) {
    vmd_list fields = {0};
    uintptr_t found = 0;
    vm_fields(table, &fields);
    VMD_EACH(vm_field, each, &fields)
        found = vmd_is(each->key, key) ? each->table : found;
    free(fields.items);
    return found;
}

static void list_roots(uintptr_t registry, vmd_list *places) {
    uintptr_t modules = table_named(registry, "_LOADED");
    VMD_ADD(places, place) = (place){table_named(modules, "_G"), "", 1};
    VMD_ADD(places, place) = (place){modules, "", 1};
    /* Redis keeps each script there, under its SHA. */
    VMD_ADD(places, place) = (place){registry, "", 0};
    vmd_list fields = {0};
    vm_fields(registry, &fields);
    VMD_EACH(vm_field, type, &fields) {
        if (!type->table || *type->key == '_')
            continue;
        const char *prefix = vmd_format("%s:", vmd_is(type->key, "FILE*") ? "file" : type->key);
        VMD_ADD(places, place) = (place){type->table, prefix, 0};
        VMD_ADD(places, place) = (place){table_named(type->table, "__index"), prefix, 0};
    }
    free(fields.items);
}

static int by_identity(const void *one, const void *other) {
    const export *a = one, *b = other;
    return (a->identity > b->identity) - (a->identity < b->identity);
}

static int best_first(const void *one, const void *other) {
    const export *a = one, *b = other;
    if (a->identity != b->identity)
        return by_identity(a, b);
    size_t length = strlen(a->name), other_length = strlen(b->name);
    return length == other_length ? strcmp(a->name, b->name) : length < other_length ? -1 : 1;
}

static vmd_list list_exports(uintptr_t state) {
    vmd_list all = {0}, places = {0}, fields = {0};
    list_roots(vm_registry(state), &places);
    for (size_t i = 0; i < places.count && i < MOST_TABLES; i++) {
        place at = ((place *)places.items)[i];
        fields.count = 0;
        vm_fields(at.table, &fields);
        VMD_EACH(vm_field, each, &fields) {
            /* nginx and Neovim have their functions a level further down. */
            int levels = at.levels - !(!*at.prefix && vmd_is(each->key, "ngx vim"));
            if (each->function)
                VMD_ADD(&all, export) =
                    (export){each->function, vmd_format("%s%s", at.prefix, each->key)};
            else if (at.levels && !vmd_is(each->key, "_G"))
                VMD_ADD(&places, place) =
                    (place){each->table, vmd_format("%s%s.", at.prefix, each->key), levels};
        }
    }
    free(places.items);
    free(fields.items);
    if (all.count)
        qsort(all.items, all.count, sizeof(export), best_first);
    return all;
}

static const vmd_list *exports_of(uintptr_t state) {
    VMD_EACH(state_exports, each, &states)
        if (each->state == state)
            return &each->all;
    state_exports *added = &VMD_ADD(&states, state_exports);
    *added = (state_exports){state, list_exports(state)};
    return &added->all;
}

const char *exports_name_of(uintptr_t state, uintptr_t identity) {
    const vmd_list *all = exports_of(state);
    const export *found = all->count ? bsearch(&(export){identity, NULL}, all->items, all->count,
                                               sizeof(export), by_identity)
                                     : NULL;
    while (found && found != all->items && found[-1].identity == identity)
        found--;
    return found ? found->name : NULL;
}

uintptr_t exports_find(uintptr_t state, const char *name) {
    const vmd_list *all = exports_of(state);
    VMD_EACH(export, each, all)
        if (!strcmp(each->name, name))
            return each->identity;
    return 0;
}

void exports_close(void) {
    VMD_EACH(state_exports, each, &states)
        free(each->all.items);
    free(states.items);
    states = (vmd_list){0};
}
