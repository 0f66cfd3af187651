#include "arguments.h"

#include "search.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_PARAMETERS = 255, MAX_SEARCHED_CLASSES = 1024, LONGEST_GAP = 64 };

typedef struct signature {
    uint32_t gap; /* Calls until the sites that have stopped get another look. */
    bool stopped; /* All of them have. */
    int count;
    vms_site *sites[];
} signature;

/* The registry's key for a table from metatables to observations. Its keys are weak, so it keeps no
 * class alive, and a new metatable at an old address is a new class. */
static const char classes_key;

void vml_arguments_open(vml_arguments *arguments, lua_State *L, uint32_t limit) {
    *arguments = (vml_arguments){.limit = limit};
    lua_newtable(L);
    lua_createtable(L, 0, 1);
    lua_pushliteral(L, "k");
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
    vml_registry_set(L, &classes_key);
}

static vms_observation plain_type(vml_arguments *arguments, lua_State *L) {
    int type = lua_type(L, -1), slot = type;
#if LUA_VERSION_NUM >= 503
    if (type == LUA_TNUMBER)
        slot = lua_isinteger(L, -1) ? VML_TYPE_INTEGER : VML_TYPE_FLOAT;
#endif
    if (!arguments->plain[slot]) {
        const char *name = slot == VML_TYPE_INTEGER     ? "integer"
                           : slot == VML_TYPE_FLOAT     ? "float"
                           : slot == LUA_TLIGHTUSERDATA ? "light userdata"
                                                        : lua_typename(L, type);
        vms_type seen = {.name = vms_label_intern(name),
                         .flags = type <= LUA_TNUMBER  ? VMS_TYPE_IMMEDIATE
                                  : type == LUA_TTABLE ? VMS_TYPE_PLAIN_OBJECT
                                                       : 0};
        arguments->plain[slot] = vms_observation_intern(&seen, NULL);
    }
    return arguments->plain[slot];
}

/* The fields in which Lua and the common class libraries keep a class's name. */
static bool declared_name(lua_State *L, int table, char name[VML_NAME_SIZE]) {
    static const char *const fields[] = {"__name", "_name", "__type", "_NAME", "name"};
    for (size_t i = 0; i < sizeof fields / sizeof *fields && !name[0]; i++) {
        if (vml_raw_field(L, table, fields[i]) == LUA_TSTRING)
            snprintf(name, VML_NAME_SIZE, "%s", lua_tostring(L, -1));
        lua_pop(L, 1);
    }
    return name[0] != '\0';
}

static bool name_table(lua_State *L, int table, bool search, char name[VML_NAME_SIZE]) {
    return lua_istable(L, table) &&
           (declared_name(L, table, name) ||
            (search && (vml_find_export(L, table, name) || vml_find_variable(L, table, 0, name))));
}

static vms_observation new_class(vml_arguments *arguments, lua_State *L, int metatable) {
    char name[VML_NAME_SIZE] = "";
    bool search = ++arguments->classes <= MAX_SEARCHED_CLASSES;
    vml_raw_field(L, metatable, "__index");
    if (!declared_name(L, metatable, name) && !name_table(L, lua_gettop(L), search, name) &&
        !name_table(L, metatable, search, name))
        snprintf(name, sizeof name, "metatable %u", arguments->classes);
    lua_pop(L, 1);
    vms_type type = {.class_pointer = (uintptr_t)lua_topointer(L, metatable),
                     .name = vms_label_intern(name)};
    return vms_observation_intern(&type, NULL);
}

/* The observation for the value on top. It may leave more values on the stack. */
static vms_observation type_on_top(vml_arguments *arguments, lua_State *L) {
    int type = lua_type(L, -1);
    if ((type != LUA_TTABLE && type != LUA_TUSERDATA) || !lua_getmetatable(L, -1))
        return plain_type(arguments, L);
    int metatable = lua_gettop(L);
    vml_registry_get(L, &classes_key);
    lua_pushvalue(L, metatable);
    lua_rawget(L, -2);
    vms_observation seen = (vms_observation)lua_tointeger(L, -1);
    if (!seen) {
        seen = new_class(arguments, L, metatable);
        lua_pushvalue(L, metatable);
        lua_pushinteger(L, seen);
        lua_rawset(L, metatable + 1);
    }
    return seen;
}

/* At a call event, the locals that have names are the parameters. */
static int parameter_names(lua_State *L, lua_Debug *frame, const char *names[MAX_PARAMETERS]) {
    int count = 0, most = MAX_PARAMETERS;
#if LUA_VERSION_NUM >= 502
    lua_getinfo(L, "u", frame);
    most = frame->nparams;
#endif
    while (count < most && (names[count] = lua_getlocal(L, frame, count + 1))) {
        lua_pop(L, 1);
        if (LUA_VERSION_NUM == 501 && names[count][0] == '(')
            break;
        count++;
    }
    return count;
}

static signature *new_signature(vml_arguments *arguments, lua_State *L, lua_Debug *frame,
                                vms_fn fn) {
    const char *names[MAX_PARAMETERS];
    int count = parameter_names(L, frame, names);
    signature *made = calloc(1, sizeof *made + (size_t)count * sizeof *made->sites);
    if (!made || !vms_map_put(&arguments->functions, fn, 0, (uintptr_t)made)) {
        free(made);
        return NULL;
    }
    made->count = count;
    for (int i = 0; i < count; i++) {
        char stripped[sizeof "argument -2147483648"];
        snprintf(stripped, sizeof stripped, "argument %d", i + 1);
        vms_label operand = vms_label_intern(names[i][0] == '(' ? stripped : names[i]);
        made->sites[i] = vms_site_new(fn, vms_fn_get(fn).line, operand, arguments->limit);
    }
    return made;
}

/* The number of calls until the stopped sites are looked at again. It is random, so that types
 * which take turns cannot all fall between the looks. */
static uint32_t next_gap(vml_arguments *arguments) {
    arguments->random = arguments->random * 1664525 + 1013904223;
    return (arguments->random >> 16) % LONGEST_GAP;
}

/* A site holds four types, so this happens at most four times for each. */
static void rearm_if_new(vms_site *site, vms_observation seen, uint32_t limit) {
    vms_site_summary summary;
    vms_site_read(site, &summary);
    bool is_new = seen && summary.stopped && summary.state < VMS_SITE_MEGAMORPHIC;
    for (int i = 0; i < VMS_SITE_WIDTH; i++)
        is_new &= summary.seen[i] != seen;
    if (is_new)
        vms_site_rearm(site, limit, false);
}

void vml_arguments_observe(vml_arguments *arguments, lua_State *L, lua_Debug *frame, vms_fn fn) {
    signature *sites = (signature *)(uintptr_t)vms_map_get(&arguments->functions, fn, 0);
    if (!sites && !(sites = new_signature(arguments, L, frame, fn)))
        return;
    bool looks = !sites->gap--;
    if (looks)
        sites->gap = next_gap(arguments);
    else if (sites->stopped)
        return;
    int top = lua_gettop(L);
    bool wanted = false;
    for (int i = 0; i < sites->count && lua_getlocal(L, frame, i + 1); i++) {
        vms_observation seen = type_on_top(arguments, L);
        if (looks && sites->sites[i])
            rearm_if_new(sites->sites[i], seen, arguments->limit);
        wanted |= vms_observe(sites->sites[i], seen);
        lua_settop(L, top);
    }
    sites->stopped = !wanted;
}

static bool drop_signature(void *context, vms_map_entry *entry) {
    (void)context;
    signature *sites = (signature *)(uintptr_t)entry->value;
    for (int i = 0; i < sites->count; i++)
        vms_site_free(sites->sites[i]);
    free(sites);
    return false;
}

void vml_arguments_close(vml_arguments *arguments, lua_State *L) {
    vms_map_visit(&arguments->functions, drop_signature, NULL);
    vms_map_clear(&arguments->functions);
    lua_pushnil(L);
    vml_registry_set(L, &classes_key);
}
