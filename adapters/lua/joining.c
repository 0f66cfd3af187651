/* A state's hook is borrowed, to adopt it, in whichever of three places comes first: in its
 * allocator, which is replaced by a "bait" in each state that a search of the heap finds; before a
 * host resumes one of its coroutines; and in a sample of the thread that runs it. One that waits in
 * a C function has it borrowed at once. */
#include "joining.h"

#include "../common/naps.h"
#include "adoption.h"
#include "allocator.h"
#include "binding.h"
#include "borrowing.h"
#include "calls.h"
#include "finder.h"
#include "walk.h"

#include <errno.h>

enum { MOST_BAITS = 4096, STILLNESS_NS = 200000 };

/* A search takes system calls, so one that keeps failing is made rarer. */
enum { EAGER_SEARCHES = 64, RARE_SEARCH = 4096 };
static atomic_uint failed_searches;

static atomic_bool is_on, has_adopted;

/* Only the thread that attaches uses these two. */
static vm_global *baited[MOST_BAITS];
static size_t bait_count;

/* The allocator that `bait` stands in for. A program may have kept a pointer to `bait`, so this
 * never changes. */
static _Atomic(lua_Alloc) real_allocator;

bool vml_joining_is_on(void) { return is_on; }

/* If the state has been closed meanwhile, its memory holds something else and is left as it is, or
 * holds the same and is not in use. */
static bool swap_allocator(vm_global *global, lua_Alloc old, lua_Alloc new) {
    lua_Alloc seen;
    return vms_read(&seen, &global->allocate, sizeof seen) && seen == old &&
           __atomic_compare_exchange_n(&global->allocate, &old, new, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static void *bait(void *data, void *block, size_t old_bytes, size_t bytes) {
    int saved_errno = errno;
    bool searches =
        bytes && (failed_searches++ < EAGER_SEARCHES || failed_searches % RARE_SEARCH == 0);
    lua_State *L = searches ? vml_find_allocating(bait) : NULL;
    if (L)
        failed_searches = 0;
    if (L && swap_allocator(vm_of(L)->global, bait, real_allocator) && is_on) {
        lua_State *running = vm_error_jump(L) ? vml_walk_to_running_in(vm_of(L)->global) : NULL;
        vml_borrow_hook(L);
        if (running)
            vml_borrow_hook(running);
    }
    errno = saved_errno;
    return real_allocator(data, block, old_bytes, bytes);
}

void vml_joining_adopt(lua_State *L, lua_Debug *event) {
    if (!is_on)
        return;
    swap_allocator(vm_of(L)->global, bait, real_allocator);
    vml_adopt_for_attach(L);
    vml_state *state = vml_state_of(L);
    if (state)
        has_adopted = true;
    if (state && state->calls)
        vml_calls_event(state, L, event);
}

void vml_joining_leave(lua_State *L, lua_Debug *event) {
    vml_disown(L);
    if (!vml_state_of(L))
        vml_joining_adopt(L, event);
}

/* A wait may end with no allocation. A coroutine that changes is running, and is left to its own
 * thread. */
static void arm_if_waiting(vm_global *global) {
    lua_State *L = vml_walk_to_running_in(global);
    vm_thread before, after;
    if (!L || !vms_read(&before, L, sizeof before))
        return;
    nap_ns(STILLNESS_NS);
    if (vms_read(&after, L, sizeof after) && after.error_jump && after.global == global &&
        memcmp((char *)&before, (char *)&after, sizeof after) == 0)
        vml_borrow_hook_remotely(L, &after);
}

static void lay_bait(vm_global *global, const vm_global *copy) {
    arm_if_waiting(global);
    if (copy->allocate == vml_allocate || copy->allocate == bait || bait_count == MOST_BAITS)
        return;
    atomic_compare_exchange_strong(&real_allocator, &(lua_Alloc){NULL}, copy->allocate);
    if (swap_allocator(global, real_allocator, bait))
        baited[bait_count++] = global;
}

bool vml_joining_begin(void) {
    has_adopted = false;
    failed_searches = 0;
    is_on = true;
    return vml_find_all(lay_bait);
}

void vml_joining_end(void) {
    is_on = false;
    while (bait_count)
        swap_allocator(baited[--bait_count], bait, real_allocator);
}

bool vml_joining_has_adopted(void) { return has_adopted; }
