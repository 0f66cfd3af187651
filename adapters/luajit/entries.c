#include "entries.h"

#include "arrival.h"
#include "hosts.h"
#include "requests.h"
#include "resumes.h"
#include "sightings.h"
#include "threads.h"

#include <pthread.h>

static __typeof__(lua_call) *original_call;
static __typeof__(lua_pcall) *original_pcall;
static __typeof__(lua_cpcall) *original_cpcall;
static __typeof__(lua_resume) *original_resume;
static __typeof__(lua_close) *original_close;

/* `L` is a coroutine that the host may use now. */
static vmj_state *state_to_enter(lua_State *L) {
    vmj_state *state = vmj_state_of(L);
    if (VMS_LIKELY(state ? !state->is_due : !vmj_attach_is_on) || !vmj_can_arrive(L))
        return state;
    vmj_arrive(L);
    return vmj_state_of(L);
}

/* Gives what vmj_threads_return_to needs afterwards. */
static const vmj_global *announce(vmj_state *state) {
    if (!state)
        return NULL;
    state->binding.is_announced = true;
    return vmj_threads_is_here(state) ? NULL : vmj_threads_move(state);
}

/* Where there is nothing to do afterwards, these leave no frame on the machine's stack. */

static void call(lua_State *L, int arguments, int results) {
    const vmj_global *outer = announce(state_to_enter(L));
    if (!outer) {
        original_call(L, arguments, results);
        return;
    }
    original_call(L, arguments, results);
    vmj_threads_return_to(outer);
}

static int call_protected(lua_State *L, int arguments, int results, int handler) {
    vmj_state *state = state_to_enter(L);
    const vmj_global *outer = announce(state);
    bool in_request = state && vmj_requests_begin_call(state, L);
    if (!outer && !in_request)
        return original_pcall(L, arguments, results, handler);
    int status = original_pcall(L, arguments, results, handler);
    if (in_request && (state = vmj_state_of(L)))
        vmj_requests_end_call(state);
    vmj_threads_return_to(outer);
    return status;
}

static int call_c(lua_State *L, lua_CFunction function, void *data) {
    const vmj_global *outer = announce(state_to_enter(L));
    if (!outer)
        return original_cpcall(L, function, data);
    int status = original_cpcall(L, function, data);
    vmj_threads_return_to(outer);
    return status;
}

static int resume(lua_State *L, int arguments) {
    const vmj_coroutine *main = vmj_coroutine_of(L)->global->main;
    vmj_state *state = main->c_frame ? vmj_state_of(L) : state_to_enter((lua_State *)main);
    const vmj_global *outer = announce(state);
    lua_State *resumer = state ? vmj_resumes_begin(state, L) : NULL;
    int status = original_resume(L, arguments);
    vmj_resumes_end(L, resumer);
    vmj_threads_return_to(outer);
    return status;
}

static void redirect(void) {
    VML_REDIRECT(lua_call, call, original_call);
    VML_REDIRECT(lua_pcall, call_protected, original_pcall);
    VML_REDIRECT(lua_cpcall, call_c, original_cpcall);
    VML_REDIRECT(lua_resume, resume, original_resume);
}

void vmj_entries_watch(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, redirect);
}

static void close_state(lua_State *L) { vmj_sightings_close(L, original_close); }

static void redirect_close(void) { VML_REDIRECT(lua_close, close_state, original_close); }

void vmj_entries_watch_closes(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, redirect_close);
}
