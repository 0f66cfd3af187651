#include "search.h"

#include <stdio.h>
#include <string.h>

enum { MAX_ENTRIES = 4096, MAX_LEVELS = 16, STACK_NEEDED = 16 };

typedef struct walk {
    lua_State *L;
    void (*visit)(void *context, lua_State *L, const vml_path *path);
    void *context;
} walk;

/* Calls `each` for the string keys of the table on top, with the value on top. */
static void each_field(const walk *w, vml_path path, void (*each)(const walk *, vml_path)) {
    lua_State *L = w->L;
    int table = lua_gettop(L);
    if (!lua_istable(L, table))
        return;
    lua_pushnil(L);
    for (int seen = 0; seen < MAX_ENTRIES && lua_next(L, table); seen++) {
        if (lua_type(L, -2) == LUA_TSTRING) {
            path.key = lua_tostring(L, -2);
            each(w, path);
        }
        lua_settop(L, table + 1);
    }
    lua_settop(L, table);
}

static void visit_field(const walk *w, vml_path path) { w->visit(w->context, w->L, &path); }

static void visit_part_of_host(const walk *w, vml_path part) {
    char owner[VML_NAME_SIZE];
    snprintf(owner, sizeof owner, "%s.%s", part.owner, part.key);
    visit_field(w, part);
    each_field(w, (vml_path){owner, ".", NULL}, visit_field);
}

/* nginx and Neovim have their functions a level further down, as in ngx.thread.wait. */
static void visit_module(const walk *w, vml_path module) {
    bool globals = strcmp(module.key, "_G") == 0;
    bool is_host = strcmp(module.key, "ngx") == 0 || strcmp(module.key, "vim") == 0;
    visit_field(w, module);
    each_field(w, (vml_path){globals ? "" : module.key, globals ? "" : ".", NULL},
               is_host ? visit_part_of_host : visit_field);
}

/* Neovim, Redis and HAProxy have a global, and no module. */
static void visit_host_globals(const walk *w) {
    static const char *const names[] = {"vim", "redis", "core", "cjson", "cmsgpack"};
    vml_push_module(w->L, "_G");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++, lua_pop(w->L, 1))
        if (vml_raw_field(w->L, -1, names[i]) == LUA_TTABLE)
            visit_module(w, (vml_path){"", "", names[i]});
    lua_pop(w->L, 1);
}

/* nginx keeps the methods of its sockets in the registry, under keys that are not names. */
static void visit_sockets(const walk *w) {
    lua_State *L = w->L;
    bool is_nginx = vml_push_module(L, "ngx") == LUA_TTABLE;
    lua_pop(L, 1);
    if (!is_nginx)
        return;
    for (lua_pushnil(L); lua_next(L, LUA_REGISTRYINDEX); lua_pop(L, 1)) {
        if (!lua_islightuserdata(L, -2))
            continue;
        bool is_socket = vml_raw_field(L, -1, "receive") == LUA_TFUNCTION;
        lua_pop(L, 1);
        if (is_socket)
            each_field(w, (vml_path){"socket", ":", NULL}, visit_field);
    }
}

static void visit_registered_type(const walk *w, vml_path type) {
    if (type.key[0] == '_' || !lua_istable(w->L, -1))
        return;
    vml_path methods = {strcmp(type.key, "FILE*") == 0 ? "file" : type.key, ":", NULL};
    visit_field(w, type);
    each_field(w, methods, visit_field);
    vml_raw_field(w->L, -1, "__index");
    each_field(w, methods, visit_field);
}

void vml_each_export(lua_State *L, void (*visit)(void *context, lua_State *L, const vml_path *path),
                     void *context) {
    if (!lua_checkstack(L, STACK_NEEDED))
        return;
    walk w = {L, visit, context};
    vml_raw_field(L, LUA_REGISTRYINDEX, "_LOADED");
    each_field(&w, (vml_path){"", "", NULL}, visit_module);
    lua_pushvalue(L, LUA_REGISTRYINDEX);
    each_field(&w, (vml_path){"", "", NULL}, visit_registered_type);
    lua_pop(L, 2);
    visit_host_globals(&w);
    visit_sockets(&w);
}

void vml_prefer_path(char best[VML_NAME_SIZE], const vml_path *path) {
    char name[VML_NAME_SIZE];
    snprintf(name, sizeof name, "%s%s%s", path->owner, path->separator, path->key);
    /* 5.1 keeps these old names for string.gmatch and math.fmod. */
    if (strcmp(name, "string.gfind") == 0 || strcmp(name, "math.mod") == 0)
        return;
    size_t length = strlen(name), best_length = strlen(best);
    if (!best_length || length < best_length || (length == best_length && strcmp(name, best) < 0))
        memcpy(best, name, length + 1);
}

typedef struct query {
    int index;
    char *name;
} query;

static void compare_export(void *context, lua_State *L, const vml_path *path) {
    const query *wanted = context;
    if (lua_rawequal(L, -1, wanted->index))
        vml_prefer_path(wanted->name, path);
}

bool vml_find_export(lua_State *L, int index, char name[VML_NAME_SIZE]) {
    name[0] = '\0';
    vml_each_export(L, compare_export, &(query){vml_absolute(L, index), name});
    return name[0] != '\0';
}

/* Pops a variable's value. The VM's own temporaries have names in brackets. */
static void compare_variable(lua_State *L, const query *wanted, const char *variable) {
    if (variable[0] && variable[0] != '(' && strcmp(variable, "self") != 0 &&
        lua_rawequal(L, -1, wanted->index))
        snprintf(wanted->name, VML_NAME_SIZE, "%s", variable);
    lua_pop(L, 1);
}

bool vml_find_variable(lua_State *L, int index, int level, char name[VML_NAME_SIZE]) {
    query wanted = {vml_absolute(L, index), name};
    name[0] = '\0';
    if (!lua_checkstack(L, STACK_NEEDED))
        return false;
    /* The outermost variable wins: inner ones are mostly parameters, such as `f`. */
    lua_Debug frame;
    for (int last = level + MAX_LEVELS; level < last && lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Sf", &frame);
        if (lua_isfunction(L, -1) && frame.what[0] != 'C') {
            const char *variable;
            for (int i = 1; (variable = lua_getlocal(L, &frame, i)); i++)
                compare_variable(L, &wanted, variable);
            for (int i = 1; (variable = lua_getupvalue(L, -1, i)); i++)
                compare_variable(L, &wanted, variable);
        }
        lua_pop(L, 1);
    }
    return name[0] != '\0';
}
