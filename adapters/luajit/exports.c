#include "exports.h"

#include "../common/maps.h"
#include "layout.h"
#include "search.h"

#include <stdlib.h>
#include <string.h>
#include <vmscope/map.h>
#include <vmscope/walks.h>

enum { MAX_NODES = 4096 /* A larger table is data. */ };

typedef struct node {
    vmj_value value, key;
    const void *next;
} node;

typedef void visitor(vml_path path, vmj_value value);

static vms_map names; /* From an address to its best name. */
static vms_map seen;  /* The addresses that have been given. */

static bool read_key(vmj_value key, char text[VML_NAME_SIZE]) {
    const vmj_string *string = vmj_pointer(key);
    vmj_string head;
    if (!vmj_holds(key, VMJ_STRING) || !vms_read(&head, string, sizeof head) ||
        head.type != VMJ_STRING || head.length >= VML_NAME_SIZE)
        return false;
    text[head.length] = '\0';
    return vms_read(text, string + 1, head.length);
}

static bool is_c_function(vmj_value value, vmj_function *copy) {
    return vmj_holds(value, VMJ_FUNCTION) && vms_read(copy, vmj_pointer(value), sizeof *copy) &&
           copy->type == VMJ_FUNCTION && copy->builtin == VMJ_C_FUNCTION;
}

/* Visits the tables and functions under a table's string keys, and gives their number. The table
 * may be changing or freed. `visit` may be NULL. */
static size_t each_field(const void *address, vml_path path, visitor *visit) {
    vmj_table table;
    if (!vms_read(&table, address, sizeof table) || table.type != VMJ_TABLE ||
        table.node_mask >= MAX_NODES)
        return 0;
    size_t found = 0, count = table.node_mask + 1;
    node *nodes = malloc(count * sizeof *nodes);
    if (!nodes || !vms_read(nodes, table.nodes, count * sizeof *nodes))
        count = 0;
    for (size_t i = 0; i < count; i++) {
        char key[VML_NAME_SIZE];
        if (!vmj_holds(nodes[i].value, VMJ_TABLE) && !vmj_holds(nodes[i].value, VMJ_FUNCTION))
            continue;
        found++;
        if (visit && read_key(nodes[i].key, key))
            visit((vml_path){path.owner, path.separator, key}, nodes[i].value);
    }
    free(nodes);
    return found;
}

static void visit_function(vml_path path, vmj_value value) {
    vmj_function function;
    if (!is_c_function(value, &function) || !function.address)
        return;
    char *best = (char *)(uintptr_t)vms_map_get(&names, (uintptr_t)function.address, 0);
    if (!best && (best = calloc(1, VML_NAME_SIZE)) &&
        !vms_map_put(&names, (uintptr_t)function.address, 0, (uintptr_t)best)) {
        free(best);
        return;
    }
    if (best)
        vml_prefer_path(best, &path);
}

static void visit_module(vml_path module, vmj_value value) {
    bool globals = strcmp(module.key, "_G") == 0;
    visit_function(module, value);
    each_field(vmj_pointer(value), (vml_path){globals ? "" : module.key, globals ? "" : ".", NULL},
               visit_function);
}

static void visit_method(vml_path method, vmj_value value) {
    visit_function(method, value);
    if (strcmp(method.key, "__index") == 0)
        each_field(vmj_pointer(value), method, visit_function);
}

static void visit_registered_type(vml_path type, vmj_value value) {
    if (type.key[0] != '_')
        each_field(vmj_pointer(value), (vml_path){type.key, ":", NULL}, visit_method);
}

void vmj_exports_name(vmj_exports *exports, vms_fn fn, const void *address) {
    if (!fn || vms_map_get(&seen, (uintptr_t)address, 0) ||
        !vms_map_put(&seen, (uintptr_t)address, 0, true))
        return;
    vml_path top = {"", "", NULL};
    size_t modules = each_field(exports->loaded, top, NULL);
    if (modules != exports->modules_scanned && !vms_map_get(&names, (uintptr_t)address, 0)) {
        exports->modules_scanned = each_field(exports->loaded, top, visit_module);
        each_field(exports->registry, top, visit_registered_type);
    }
    const char *name = (const char *)(uintptr_t)vms_map_get(&names, (uintptr_t)address, 0);
    if (name && name[0])
        vms_fn_describe(fn, name, NULL, 0);
}

void vmj_exports_open(vmj_exports *exports, lua_State *L) {
    vml_raw_field(L, LUA_REGISTRYINDEX, "_LOADED");
    exports->loaded = lua_topointer(L, -1);
    exports->registry = lua_topointer(L, LUA_REGISTRYINDEX);
    lua_pop(L, 1);
}

void vmj_exports_close(void) {
    map_free_all(&names);
    vms_map_clear(&seen);
}
