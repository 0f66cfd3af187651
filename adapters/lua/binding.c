#include "binding.h"

#include "facts.h"
#include "roster.h"
#include "runners.h"

#include <stdlib.h>

static const char state_key;

/* A Lua state that has this allocator has its vml_state as the allocator's data. */
static _Atomic(lua_Alloc) own_allocator;

/* States whose allocator may still be called. They only pass calls on. */
static _Atomic(vml_state *) retired;

static void keep_retired(vml_state *state) {
    state->next_retired = VML_LOAD(retired);
    while (!atomic_compare_exchange_weak(&retired, &state->next_retired, state))
        continue;
}

/* Another thread may have the list meanwhile, and then a state stays retired for good. */
static vml_state *take_retired(const lua_State *main) {
    vml_state *found = NULL;
    for (vml_state *each = atomic_exchange(&retired, NULL), *next; each; each = next) {
        next = each->next_retired;
        if (!found && each->main == main)
            found = each;
        else
            keep_retired(each);
    }
    return found;
}

void vml_state_free_retired(const lua_State *main) { free(take_retired(main)); }

/* So that attaching again and again takes no more memory. */
static vml_state *blank_state(lua_State *main) {
    void *data;
    lua_Alloc allocate = lua_getallocf(main, &data);
    vml_state *state = take_retired(main);
    if (state && state->inner_allocate == allocate && state->inner_data == data)
        return state;
    if (state)
        keep_retired(state);
    return calloc(1, sizeof *state);
}

static void renew_all_names(void *unused) {
    (void)unused;
    size_t slot = 0;
    vml_roster_begin_visit();
    for (vml_state *state; (state = vml_roster_next(&slot));)
        vml_namer_renew(&state->namer);
    vml_roster_end_visit();
}

static const vms_lessee lessee = {.renew_all = renew_all_names};

vml_state *vml_state_new(lua_State *L, lua_State *main, lua_Alloc allocator) {
    lua_State **chain = calloc(VML_MAX_RESUMERS, sizeof *chain);
    vml_state *state = chain ? blank_state(main) : NULL;
    if (!state) {
        free(chain);
        return NULL;
    }
    chain[0] = state->main = main;
    state->chain = chain;
    state->chain_length = 1;
    state->running = main;
    state->runs_on = vml_this_thread();
    state->global = vml_facts.direct ? vm_of(main)->global : NULL;
    state->attached = true;
    pthread_mutex_init(&state->coroutine_lock, NULL);
    vml_scripts_open(&state->scripts);
    vml_namer_open(&state->namer, &lessee);

    lua_pushlightuserdata(L, state);
    vml_registry_set(L, &state_key);
    state->inner_allocate = lua_getallocf(main, &state->inner_data);
    VML_STORE(own_allocator, allocator);
    lua_setallocf(main, allocator, state);
    return state;
}

/* One that another allocator has wrapped is never free to be used again. */
static void retire(vml_state *state, bool is_wrapped) {
    *state = (vml_state){.inner_allocate = state->inner_allocate,
                         .inner_data = state->inner_data,
                         .main = is_wrapped ? NULL : state->main};
    keep_retired(state);
}

void vml_state_free(vml_state *state, lua_State *L) {
    lua_pushnil(L);
    vml_registry_set(L, &state_key);
    state->attached = false;
    vml_tasks_clear(&state->tasks);
    vml_scripts_close(&state->scripts);
    vml_natives_close(&state->natives);
    vms_map_clear(&state->functions);
    vml_namer_close(&state->namer);
    vms_map_clear(&state->guests);
    vms_map_clear(&state->read_for);
    pthread_mutex_destroy(&state->coroutine_lock);
    free(state->chain);
    free(state->locations);
    free(state->lines);
    free(state->marks.calls);

    void *data;
    bool outermost = lua_getallocf(L, &data) == VML_LOAD(own_allocator) && data == state;
    if (outermost)
        lua_setallocf(L, state->inner_allocate, state->inner_data);
    /* In 5.5, a long string made from a buffer remembers the allocator that it came from. */
    if (outermost && LUA_VERSION_NUM < 505)
        free(state);
    else
        retire(state, !outermost);
}

vml_state *vml_state_of(lua_State *L) {
    void *data;
    if (lua_getallocf(L, &data) != VML_LOAD(own_allocator) || !((vml_state *)data)->attached) {
        vml_registry_get(L, &state_key);
        data = lua_touserdata(L, -1);
        lua_pop(L, 1);
    }
    if (data)
        vml_runners_follow(data);
    return data;
}
