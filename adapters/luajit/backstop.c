#include "backstop.h"

enum { FUNCTION = 3, POSITION, SEARCHED_SLOTS = 32 };

/* The tail calls, counted back from the `for` loop among the operations. */
enum { TO_TAIL_CALL = 11, TO_TAIL_CALL_OF_MANY = 12 };

/* The frame under the handler's own. */
static const vmj_value *event_link(const vmj_coroutine *coroutine) {
    return vmj_caller_link(coroutine->base - 1);
}

static const vmj_function *script_at(const vmj_value *link) {
    const vmj_function *function = vmj_function_in(link[-1]);
    return function && !function->builtin ? function : NULL;
}

static bool makes_tail_call(vmj_state *state, const vmj_prototype *prototype) {
    vmj_frame frame = vmj_frame_of_prototype(prototype);
    if (frame.code == state->backstop.last.code &&
        frame.source_id == state->backstop.last.source_id &&
        frame.first_line == state->backstop.last.first_line &&
        frame.code_size == state->backstop.last.code_size)
        return state->backstop.last_answer;
    state->backstop.last = frame;
    state->backstop.last_answer = false;
    for (uint32_t i = 0; i < prototype->code_size && !state->backstop.last_answer; i++) {
        unsigned distance = vmj_layout.op_for_loop - vmj_op(vmj_code_of(prototype)[i]);
        state->backstop.last_answer = distance == TO_TAIL_CALL || distance == TO_TAIL_CALL_OF_MANY;
    }
    return state->backstop.last_answer;
}

/* The coroutine's first function, or the one that a host's C function at the bottom called. */
static const vmj_function *first_script(const vmj_coroutine *coroutine) {
    const vmj_value *first = coroutine->stack + VMJ_FIRST_LINK;
    if (script_at(first))
        return script_at(first);
    for (const vmj_value *link = first + 2; link < first + SEARCHED_SLOTS && link < coroutine->base;
         link++)
        if (*link % 4 == VMJ_LINK_C && *link / sizeof *link == (size_t)(link - first))
            return script_at(link);
    return NULL;
}

bool vmj_backstop_may_be_needed(vmj_state *state, lua_State *L) {
    const vmj_coroutine *coroutine = vmj_coroutine_of(L);
    const vmj_function *first = first_script(coroutine);
    if (first && !makes_tail_call(state, vmj_prototype_of(first)))
        return false;
    const vmj_function *outermost = NULL;
    bool under_c = false; /* A trace cannot return through C. */
    for (const vmj_value *link = event_link(coroutine); link >= coroutine->stack + VMJ_FIRST_LINK;
         link = vmj_caller_link(link)) {
        if (script_at(link) && under_c)
            return false;
        outermost = script_at(link) ? script_at(link) : outermost;
        under_c |= vmj_link_kind(*link) % 4 == VMJ_LINK_C;
    }
    return !outermost || makes_tail_call(state, vmj_prototype_of(outermost));
}

void vmj_backstop_place(vmj_state *state, lua_State *L) {
    vmj_coroutine *coroutine = (vmj_coroutine *)L;
    for (const vmj_value *link = event_link(coroutine); link >= coroutine->stack + VMJ_FIRST_LINK;
         link = vmj_caller_link(link))
        if (script_at(link))
            return;
    /* The bottom frame holds the coroutine itself in the place of a function. */
    coroutine->builtin = VMJ_LUA_FUNCTION;
    state->backstop.placed_in = coroutine;
}

void vmj_backstop_remove(vmj_state *state, lua_State *L) {
    vmj_coroutine *coroutine = state->backstop.placed_in;
    if (!coroutine)
        return;
    coroutine->builtin = VMJ_C_FUNCTION;
    state->backstop.placed_in = NULL;
    if ((void *)L != coroutine || lua_gettop(L) < POSITION)
        return;
    vmj_value *function = (vmj_value *)coroutine->base + FUNCTION - 1;
    if (vmj_function_in(*function) == (void *)coroutine) {
        *function = event_link(coroutine)[-1];
        lua_pushinteger(L, 0);
        lua_replace(L, POSITION);
    }
}
