#include "calibration.h"

#include "allocator.h"
#include "binding.h"

/* The private state's stack holds these results, in this order. The Lua function passes a value
 * through, as real ones do: hooks measure dearer on one that takes and gives nothing. */
static const char loops[] = "local function script(n, f) for i = 1, n do local _ = f(i) end end\n"
                            "local function native(n, f) for _ = 1, n do f() end end\n"
                            "local function allocate(n) for _ = 1, n do local _ = {} end end\n"
                            "return script, native, function(x) return x end, allocate\n";
enum { SCRIPT_LOOP = 1, NATIVE_LOOP, EMPTY_SCRIPT, ALLOCATION_LOOP, EMPTY_NATIVE };

static int empty_native(lua_State *L) {
    (void)L;
    return 0;
}

static int prepare(lua_State *L) {
    vml_state *model = lua_touserdata(L, 1);
    lua_pop(L, 1);
    if (luaL_loadbuffer(L, loops, sizeof loops - 1, "=vmscope calibration") != 0)
        return lua_error(L);
    lua_call(L, 0, ALLOCATION_LOOP);
    lua_pushcfunction(L, empty_native);
    vml_state *state = model->calibration = vml_state_new(L, L, vml_allocate);
    if (state) {
        state->hook = model->hook;
        state->calls = state->follows_switches = model->tasks.calls;
        state->traces = model->traces;
        vml_allocator_start(state, model->recording);
    }
    return EMPTY_NATIVE;
}

static vml_state *private_state(vml_state *model) {
    lua_State *L = model->calibration ? NULL : luaL_newstate();
    if (L) {
        lua_pushcfunction(L, prepare);
        lua_pushlightuserdata(L, model);
        if (lua_pcall(L, 1, EMPTY_NATIVE, 0) != 0 || !model->calibration)
            lua_close(L);
    }
    return model->calibration;
}

bool vml_calibration_loop(vml_state *model, vms_thread *trial, vms_cost cost, uint32_t count) {
    bool allocating = cost == VMS_COST_ALLOCATION;
    vml_state *state = allocating || model->calls ? private_state(model) : NULL;
    if (!state)
        return false;
    lua_State *L = state->main;
    state->thread = trial;
    VML_STORE(state->runs_on, vml_this_thread());
    state->hook_mask = trial && !allocating ? LUA_MASKCALL | LUA_MASKRET : 0;
    state->follows_blocks = trial && allocating;
    VML_STORE(state->fast, NULL);
    lua_sethook(L, state->hook, state->hook_mask, 0);

    bool native = cost == VMS_COST_NATIVE_CALL;
    lua_pushvalue(L, allocating ? ALLOCATION_LOOP : native ? NATIVE_LOOP : SCRIPT_LOOP);
    lua_pushinteger(L, count);
    lua_pushvalue(L, native ? EMPTY_NATIVE : EMPTY_SCRIPT);
    bool ran = lua_pcall(L, 2, 0, 0) == 0;
    lua_settop(L, EMPTY_NATIVE);
    state->follows_blocks = false;
    state->thread = NULL;
    return ran;
}

void vml_calibration_close(vml_state *model) {
    if (!model->calibration)
        return;
    lua_State *L = model->calibration->main;
    lua_sethook(L, NULL, 0, 0);
    vml_state_free(model->calibration, L);
    lua_close(L);
    vml_state_free_retired(L);
    model->calibration = NULL;
}
