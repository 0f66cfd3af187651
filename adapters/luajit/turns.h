/* Keeps vmj_turns, and gives the recorder each switch between coroutines. Nothing is followed until
 * there are calls, regions or an event loop. For the state's thread. */
#ifndef VMJ_TURNS_H
#define VMJ_TURNS_H

#include "stack.h"

void vmj_turns_start(void);
void vmj_turns_stop(void);

/* Follows coroutines from now on, for the call hook. Their deaths are noticed too. */
void vmj_turns_follow(void);

/* Whether coroutines of this state are followed. `L` may be of any state, on any thread. */
bool vmj_turns_cover(lua_State *L);

static inline lua_State *vmj_turns_last(void) {
    return (lua_State *)vmj_turns.chain.members[vmj_turns.chain.length - 1];
}

bool vmj_turns_include(lua_State *L);

/* Makes up for the switches that were missed on the way to `L`, which is active. */
void vmj_turns_catch_up(lua_State *L);

/* Makes `L` a task of what runs now, if it has yet to start and is none. */
void vmj_turns_make_task(lua_State *L);

/* False if coroutines are nested too deeply to be followed. */
bool vmj_turn_begin(lua_State *L, vmj_turn_kind kind);

/* These end the last turn. The first goes by the coroutine's status, and takes a yield for a
 * generator's. The last is for a coroutine that will never go on. */
void vmj_turn_end(void);
void vmj_turn_await(void);
void vmj_turn_park(void);
void vmj_turn_finish(void);

/* Makes `L`, which has just yielded or ended, the last to have begun its turn. */
void vmj_turns_return_from(lua_State *L, lua_State *resumer);

/* Ends every turn, and forgets every coroutine. */
void vmj_turns_clear(void);

#endif
