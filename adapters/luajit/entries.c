#include "entries.h"

#include "hosts.h"
#include "resumes.h"
#include "threads.h"

#include <pthread.h>

static __typeof__(lua_call) *original_call;
static __typeof__(lua_pcall) *original_pcall;
static __typeof__(lua_cpcall) *original_cpcall;
static __typeof__(lua_resume) *original_resume;

const vmj_global *vmj_entries_announce(vmj_state *state) {
    if (!state)
        return NULL;
    state->binding.is_announced = true;
    return vmj_threads_is_here(state) ? NULL : vmj_threads_move(state);
}

/* Where there is nothing to do afterwards, these leave no frame on the machine's stack. */

static void call(lua_State *L, int arguments, int results) {
    const vmj_global *outer = vmj_entries_announce(vmj_state_of(L));
    if (!outer) {
        original_call(L, arguments, results);
        return;
    }
    original_call(L, arguments, results);
    vmj_threads_return_to(outer);
}

static int call_protected(lua_State *L, int arguments, int results, int handler) {
    vmj_state *state = vmj_state_of(L);
    const vmj_global *outer = vmj_entries_announce(state);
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
    const vmj_global *outer = vmj_entries_announce(vmj_state_of(L));
    if (!outer)
        return original_cpcall(L, function, data);
    int status = original_cpcall(L, function, data);
    vmj_threads_return_to(outer);
    return status;
}

static int resume(lua_State *L, int arguments) {
    vmj_state *state = vmj_state_of(L);
    const vmj_global *outer = vmj_entries_announce(state);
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
