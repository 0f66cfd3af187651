#include "holders.h"

#include "runtime.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { STACK_ROOM = 12, MOST_LEVELS = 1000, TABLE_WORDS = 6, LONGEST_HEAD = 64 };

/* A hint is the name of the reference. With this bit it is a table's key, which may be data. */
#define KEY_BIT ((uintptr_t)1 << 63)

typedef struct finder {
    lua_State *L;
    int objects; /* The index of a table that has every reached object but the strings. */
    const void *globals;
    vms_label string, storage, userdata, cdata, thread;
    vms_map dumped;
    char *code; /* The dumped bytecode of all the functions that were reached. */
    size_t code_size;
} finder;

/* Tells the search of the value on top of the stack, and pops it. */
static void reach(finder *f, vms_search *search, const char *name, uintptr_t key_bit) {
    lua_State *L = f->L;
    bool is_string = lua_type(L, -1) == LUA_TSTRING;
    uintptr_t object = (uintptr_t)(is_string ? lua_tostring(L, -1) : lua_topointer(L, -1));
    if (!lua_islightuserdata(L, -1) &&
        vms_search_reach(search, object, (uintptr_t)name | key_bit) && !is_string) {
        lua_pushnumber(L, (lua_Number)object);
        lua_insert(L, -2);
        lua_rawset(L, f->objects);
    } else {
        lua_pop(L, 1);
    }
}

static int push_object(const finder *f, uintptr_t object) {
    lua_pushnumber(f->L, (lua_Number)object);
    lua_rawget(f->L, f->objects);
    return lua_isnil(f->L, -1) ? LUA_TSTRING : lua_type(f->L, -1);
}

/* For the table on top of the stack. */
static void reach_entries(finder *f, vms_search *search, uintptr_t key_bit) {
    lua_State *L = f->L;
    int table = lua_gettop(L);
    const char *mode = "";
    if (lua_getmetatable(L, table) && vml_raw_field(L, -1, "__mode") == LUA_TSTRING)
        mode = lua_tostring(L, -1);
    bool has_weak_keys = strchr(mode, 'k'), has_weak_values = strchr(mode, 'v');
    lua_settop(L, table);
    for (lua_pushnil(L); lua_next(L, table);) {
        bool is_named = lua_type(L, -2) == LUA_TSTRING;
        if (has_weak_values)
            lua_pop(L, 1);
        else
            reach(f, search, is_named ? lua_tostring(L, -2) : "[item]", is_named ? key_bit : 0);
        if (!has_weak_keys) {
            lua_pushvalue(L, -1);
            reach(f, search, "[key]", 0);
        }
    }
}

/* Level 0 of the running coroutine is this search's own caller. */
static void reach_frames(finder *f, vms_search *search, lua_State *coroutine) {
    lua_Debug frame;
    for (int level = coroutine == f->L; level < MOST_LEVELS && lua_checkstack(coroutine, 1) &&
                                        lua_getstack(coroutine, level, &frame);
         level++) {
        const char *name;
        for (int i = 1; (name = lua_getlocal(coroutine, &frame, i)); i++) {
            lua_xmove(coroutine, f->L, 1);
            reach(f, search, *name == '(' ? "" : name, 0);
        }
        lua_getinfo(coroutine, "f", &frame);
        lua_xmove(coroutine, f->L, 1);
        reach(f, search, "", 0);
    }
}

static bool reach_roots(void *context, vms_search *search, unsigned round) {
    finder *f = context;
    if (round == 0) {
        if (vml_raw_field(f->L, LUA_REGISTRYINDEX, "_LOADED") == LUA_TTABLE)
            reach_entries(f, search, 0);
        lua_pop(f->L, 1);
    } else {
        lua_pushthread(f->L);
        reach(f, search, "running", 0);
        lua_pushvalue(f->L, LUA_REGISTRYINDEX);
        reach(f, search, "registry", 0);
    }
    return round == 0;
}

static int append_code(lua_State *L, const void *bytes, size_t size, void *context) {
    (void)L;
    finder *f = context;
    /* Sizes that are rounded up seldom make realloc move anything. */
    char *code = size ? realloc(f->code, (f->code_size + size) | 0xfffff) : NULL;
    if (code) {
        memcpy(code + f->code_size, bytes, size);
        f->code = code;
        f->code_size += size;
    }
    return 0;
}

/* For the function on top of the stack. */
static void visit_function(finder *f, vms_search *search) {
    lua_State *L = f->L;
    const char *name;
    for (int i = 1; (name = lua_getupvalue(L, -1, i)); i++)
        reach(f, search, name, 0);
    if (lua_iscfunction(L, -1))
        return;
    lua_Debug where;
    lua_pushvalue(L, -1);
    lua_getinfo(L, ">S", &where);
    uintptr_t lines = (uintptr_t)where.linedefined << 32 | (uint32_t)where.lastlinedefined;
    if (vms_map_get(&f->dumped, (uintptr_t)where.source, lines))
        return;
    vms_map_put(&f->dumped, (uintptr_t)where.source, lines, true);
#if LUA_VERSION_NUM >= 503
    lua_dump(L, append_code, f, true);
#else
    lua_dump(L, append_code, f);
#endif
}

/* The API gives an address past the start of these blocks, by a distance that depends on the build.
 */
static void own_block_before(vms_search *search, uintptr_t address, vms_label type) {
    for (size_t head = 0; head <= LONGEST_HEAD; head += sizeof(void *))
        if (vms_search_owns(search, address - head, type))
            return;
}

static void visit(void *context, vms_search *search, uintptr_t object) {
    finder *f = context;
    lua_State *L = f->L;
    int type = push_object(f, object), top = lua_gettop(L);
    if (type == LUA_TTABLE || type == LUA_TFUNCTION)
        vms_search_owns(search, object, 0);
    else
        own_block_before(search, object,
                         type == LUA_TSTRING     ? f->string
                         : type == LUA_TUSERDATA ? f->userdata
                         : type == LUA_TTHREAD   ? f->thread
                                                 : f->cdata);
    if (type == LUA_TTABLE) {
        for (size_t i = 0; i < TABLE_WORDS; i++)
            vms_search_owns(search, ((const uintptr_t *)object)[i], f->storage);
        reach_entries(f, search, object == (uintptr_t)f->globals ? 0 : KEY_BIT);
    } else if (type == LUA_TFUNCTION) {
        visit_function(f, search);
    } else if (type == LUA_TTHREAD) {
        reach_frames(f, search, lua_tothread(L, top));
    }
    if ((type == LUA_TTABLE || type == LUA_TUSERDATA) && lua_getmetatable(L, top))
        reach(f, search, "metatable", 0);
#if LUA_VERSION_NUM == 501
    if (type == LUA_TFUNCTION || type == LUA_TUSERDATA) {
        lua_getfenv(L, top);
        reach(f, search, "environment", 0);
    }
#else
    if (type == LUA_TUSERDATA) {
        lua_getuservalue(L, top);
        reach(f, search, "user value", 0);
    }
#endif
    lua_settop(L, top - 1);
}

/* A key is a field's name, and not data, if it is a word that the program's own code has. */
static bool is_field_name(const finder *f, const char *key) {
    size_t length = 0;
    while (isalnum((unsigned char)key[length]) || key[length] == '_')
        length++;
    return length > 1 && !key[length] && !isdigit((unsigned char)*key) && f->code &&
           memmem(f->code, f->code_size, key, length);
}

static void describe(void *context, const vms_link *reference, char *text, size_t size) {
    finder *f = context;
    const char *name = (const char *)(reference->hint & ~KEY_BIT);
    if ((reference->hint & KEY_BIT) && !is_field_name(f, name))
        name = "[item]";
    snprintf(text, size, "%s%s(%s)", name, *name ? " " : "",
             lua_typename(f->L, push_object(f, reference->object)));
    lua_pop(f->L, 1);
}

void vml_holders_find(lua_State *L, const vms_recording *recording) {
    if (!vms_setting_of(recording, VMS_SETTING_HOLDERS) || !lua_checkstack(L, STACK_ROOM))
        return;
    vms_thread *thread = vml_runtime_thread(L);
    finder f = {.L = L,
                .string = vms_label_intern("string"),
                .storage = vms_label_intern("storage"),
                .userdata = vms_label_intern("userdata"),
                .cdata = vms_label_intern("cdata"),
                .thread = vms_label_intern("thread")};
    vml_push_module(L, "_G");
    f.globals = lua_topointer(L, -1);
    lua_newtable(L);
    f.objects = lua_gettop(L);
    vms_holders_find(thread,
                     &(vms_heap_graph){sizeof(vms_heap_graph), &f, reach_roots, visit, describe});
    lua_settop(L, f.objects - 2);
    vms_map_clear(&f.dumped);
    free(f.code);
}
