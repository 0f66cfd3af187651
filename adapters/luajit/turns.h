/* Keeps a state's turns, and gives the recorder each switch between coroutines. Nothing is followed
 * until there are calls, regions or an event loop. For the state's thread. */
#ifndef VMJ_TURNS_H
#define VMJ_TURNS_H

#include "state.h"

void vmj_turns_start(vmj_state *state);
void vmj_turns_stop(vmj_state *state);

/* Follows coroutines from now on. Only vmj_allocator_follow_turns calls this, since their deaths
 * must be noticed too. */
void vmj_turns_follow(vmj_state *state);

/* The state of `L` if its coroutines are followed, or NULL. */
static inline vmj_state *vmj_turns_cover(lua_State *L) {
    vmj_state *state = vmj_state_of(L);
    return state && state->follows_turns ? state : NULL;
}

/* For a block of a coroutine's size that is being freed. True if it held a coroutine that may have
 * been followed. */
bool vmj_turns_forget(vmj_state *state, const vmj_coroutine *coroutine);

static inline lua_State *vmj_turns_last(vmj_state *state) {
    return (lua_State *)state->turns.chain.members[state->turns.chain.length - 1];
}

bool vmj_turns_include(vmj_state *state, lua_State *L);

/* Makes up for the switches that were missed on the way to `L`, which is active. */
void vmj_turns_catch_up(vmj_state *state, lua_State *L);

/* Makes `L` a task of what runs now, if it has yet to start and is none. */
void vmj_turns_make_task(vmj_state *state, lua_State *L);

/* False if coroutines are nested too deeply to be followed. */
bool vmj_turn_begin(vmj_state *state, lua_State *L, vmj_turn_kind kind);

/* These end the last turn. vmj_turn_end goes by the coroutine's status, and takes a yield for a
 * generator's. vmj_turn_finish is for a coroutine that will never go on. */
void vmj_turn_end(vmj_state *state);
void vmj_turn_await(vmj_state *state);
void vmj_turn_park(vmj_state *state);
void vmj_turn_finish(vmj_state *state);

/* Makes `L`, which has just yielded or ended, the last to have begun its turn. */
void vmj_turns_return_from(vmj_state *state, lua_State *L, lua_State *resumer);

/* Ends every turn, and forgets every coroutine. */
void vmj_turns_clear(vmj_state *state);

#endif
