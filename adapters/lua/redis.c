#include "redis.h"

#include <stdio.h>

/* No address has this bit. The rest of a root's `code` is a hash of its name. */
#define ROOT_BIT ((uintptr_t)1 << 63)

bool vml_redis_is_root(const vml_walked *frame) { return (uintptr_t)frame->code & ROOT_BIT; }

#if LUA_VERSION_NUM == 501

enum { SHOWN_DIGITS = 8, MAX_NESTED_FUNCTIONS = 256 };

/* Each only reads a variable. The last gives a script's SHA or a function's name, and the last two
 * abort if nothing is running. */
extern int scriptIsRunning(void) __attribute__((weak));
extern int scriptIsEval(void) __attribute__((weak));
extern const char *scriptCurrFunction(void) __attribute__((weak));

bool vml_redis_is_host(void) { return scriptIsRunning && scriptIsEval && scriptCurrFunction; }

static const char *running_name(const vml_state *state) {
    bool is_running = vml_redis_is_host() && vm_has_frames(state->main) && scriptIsRunning();
    return is_running ? scriptCurrFunction() : NULL;
}

static const void *root_code(const char *name) {
    return (const void *)(vml_source_key(name, strlen(name)) | ROOT_BIT);
}

static vms_fn fn_in_script(const char *script, const char *name, int line) {
    char file[32];
    snprintf(file, sizeof file, "script %.*s", SHOWN_DIGITS, script);
    return vms_fn_intern(VMS_KIND_SCRIPT, name, file, (uint32_t)line);
}

static vms_fn root_fn(const char *name) {
    return scriptIsEval() ? fn_in_script(name, name, 0)
                          : vms_fn_intern(VMS_KIND_SCRIPT, name, "user_function", 0);
}

/* The variable that begins just after `parent` has made its child, or NULL. */
static const char *variable_for(const vm_proto *parent, int child) {
    const char *name = NULL;
    size_t length;
    for (int at = 0; at < parent->code_count; at++) {
        if (vm_opcode(parent->code[at]) != VM_OP_CLOSURE || (int)(parent->code[at] >> 14) != child)
            continue;
        int next = at + 1 + parent->children[child]->upvalue_count;
        for (int i = 0; i < parent->local_count; i++)
            if (parent->locals[i].first_instruction == next)
                name = vm_text(parent->locals[i].name, &length);
    }
    return name;
}

static const char *find_variable(const vm_proto *chunk, const vm_proto *wanted) {
    struct {
        const vm_proto *proto;
        int next;
    } path[MAX_NESTED_FUNCTIONS] = {{chunk, 0}};
    for (int depth = 0; depth >= 0;) {
        const vm_proto *parent = path[depth].proto;
        int child = path[depth].next++;
        if (child == parent->child_count) {
            depth--;
        } else if (parent->children[child] == wanted) {
            return variable_for(parent, child);
        } else if (depth + 1 < MAX_NESTED_FUNCTIONS) {
            path[++depth].proto = parent->children[child];
            path[depth].next = 0;
        }
    }
    return NULL;
}

/* Redis keeps a script in the registry, and no source. */
static const char *name_in_script(lua_State *L, const char *script, const vm_proto *proto) {
    char key[64];
    snprintf(key, sizeof key, "f_%s", script);
    lua_getfield(L, LUA_REGISTRYINDEX, key);
    const vm_value *chunk = &vm_of(L)->top[-1];
    const char *name = vm_is_script(chunk) ? find_variable(vm_code(chunk), proto) : NULL;
    lua_pop(L, 1);
    return name;
}

/* A library's registered functions are in the registry, and have its others as upvalues. */
static const char *name_in_library(lua_State *L, const vm_proto *proto) {
    const char *name = NULL, *variable;
    int top = lua_gettop(L);
    for (lua_pushnil(L); !name && lua_next(L, LUA_REGISTRYINDEX); lua_pop(L, 1)) {
        for (int i = 1; (variable = lua_getupvalue(L, -1, i)); i++, lua_pop(L, 1))
            if (vm_is_script(&vm_of(L)->top[-1]) && vm_code(&vm_of(L)->top[-1]) == proto)
                name = variable;
    }
    lua_settop(L, top);
    return name;
}

static bool is_called_by_redis(const vml_state *state, const vm_proto *proto) {
    const vm_call *outermost = vm_call_at(state->main, 1);
    return !outermost->tail_calls && vm_is_script(outermost->function) &&
           vm_code(outermost->function) == proto;
}

/* Lua knows a field by the instruction that calls it. */
static const char *name_at_call(lua_State *L, lua_Debug *frame) {
    return lua_getinfo(L, "n", frame) && frame->name && !strchr("?(", frame->name[0]) ? frame->name
                                                                                      : NULL;
}

uint64_t vml_redis_fn(vml_state *state, const vm_proto *proto, const vml_script *script,
                      lua_State *L, lua_Debug *frame) {
    const char *running = running_name(state);
    bool is_in_script = running && strcmp(script->source, "@user_script") == 0;
    if (!is_in_script && (!running || strcmp(script->source, "@user_function") != 0))
        return 0;
    if (is_in_script ? proto->line == 0 : is_called_by_redis(state, proto))
        return root_fn(running);
    const char *name = NULL;
    if (L && lua_checkstack(L, 4)) {
        name = is_in_script ? name_in_script(L, running, proto) : name_in_library(L, proto);
        name = name ? name : name_at_call(L, frame);
    }
    name = name ? name : "(anonymous)";
    vms_fn fn = is_in_script
                    ? fn_in_script(running, name, proto->line)
                    : vms_fn_intern(VMS_KIND_SCRIPT, name, "user_function", (uint32_t)proto->line);
    return L ? fn : fn | VML_PROVISIONAL;
}

bool vml_redis_add_root(const vml_state *state, vms_walk *walk) {
    const char *name = running_name(state);
    if (name && walk->depth < walk->capacity)
        ((vml_walked *)walk->frames)[walk->depth++] = (vml_walked){
            .code = root_code(name), .slot = (uint32_t)state->slot, .serial = state->serial};
    return name;
}

bool vml_redis_name_root(vml_state *state) {
    const char *name = running_name(state);
    if (name && !vml_namer_known(&state->namer, root_code(name)))
        vml_namer_share(&state->namer, root_code(name), root_fn(name));
    return name;
}

#else

bool vml_redis_is_host(void) { return false; }

uint64_t vml_redis_fn(vml_state *state, const vm_proto *proto, const vml_script *script,
                      lua_State *L, lua_Debug *frame) {
    (void)state, (void)proto, (void)script, (void)L, (void)frame;
    return 0;
}

bool vml_redis_add_root(const vml_state *state, vms_walk *walk) {
    (void)state, (void)walk;
    return false;
}

bool vml_redis_name_root(vml_state *state) {
    (void)state;
    return false;
}

#endif
