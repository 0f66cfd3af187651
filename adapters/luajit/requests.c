#include "requests.h"

#include "newest.h"
#include "search.h"
#include "threads.h"
#include "turns.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* The first fields of nginx's structs, which every module is compiled against. */

typedef struct nginx_pool {
    const char *last, *end;
    const void *next;
    size_t failed, largest_block;
    const void *unread[5];
} nginx_pool;

typedef struct nginx_cleanup {
    void (*handler)(void *data);
    void *data;
} nginx_cleanup;

typedef struct nginx_connection {
    const void *unread[3];
    int descriptor; /* -1 for the stand-in that a timer gets. */
} nginx_connection;

typedef struct nginx_location {
    size_t name_length;
    const char *name;
} nginx_location;

/* The pool is the third or the fourth of the last fields, by whether nginx was built with a cache.
 */
enum { HTTP_SIGNATURE = 0x50545448, FIRST_POOL_FIELD = 2, POOL_FIELDS = 4 };

typedef struct nginx_request {
    uint32_t signature;
    const nginx_connection *connection;
    const void *unread[3];
    const nginx_location *const *locations; /* One for each module. */
    const void *unread_handlers[2];
    nginx_pool *pointers[POOL_FIELDS];
} nginx_request;

typedef struct vmj_request {
    vms_fn name;
    vms_stack *region; /* The region's frame, while none of the request's code runs. */
} request;

static const nginx_request *(*request_of)(lua_State *L);
static nginx_cleanup *(*add_cleanup)(nginx_pool *pool, size_t size);
static const size_t *core_module; /* It starts with its index among the modules. */
static _Atomic size_t pool_field;
static void (*original_set_data)(lua_State *L, void *data);

static bool is_pool(const nginx_pool *address) {
    nginx_pool pool;
    return vms_read(&pool, address, sizeof pool) && pool.last >= (const char *)(address + 1) &&
           pool.last <= pool.end && pool.largest_block > 0 &&
           pool.largest_block <= (size_t)(pool.end - (const char *)(address + 1));
}

static nginx_pool *pool_of(vmj_state *state, const nginx_request *handled) {
    for (size_t i = FIRST_POOL_FIELD; !pool_field && i < POOL_FIELDS; i++)
        if (is_pool(handled->pointers[i]))
            pool_field = i;
    if (pool_field)
        return handled->pointers[pool_field];
    vms_loss(state->recording,
             "requests that are not regions, since this nginx is laid out otherwise", 1);
    return NULL;
}

static vms_fn region_of(vmj_state *state, const nginx_location *location) {
    vms_fn region = (vms_fn)vms_map_get(&state->requests.regions, (uintptr_t)location, 0);
    if (region)
        return region;
    char name[VML_NAME_SIZE];
    snprintf(name, sizeof name, "location %.*s", (int)location->name_length, location->name);
    region = vms_fn_intern(VMS_KIND_REGION, name, NULL, 0);
    vms_map_put(&state->requests.regions, (uintptr_t)location, 0, region);
    return region;
}

static void end_region(vmj_state *state, request *known) {
    vms_stack_resume(state->thread, known->region);
    vms_stack_suspend(state->thread, NULL);
}

static void free_request(request *known) {
    if (known)
        vms_stack_free(known->region);
    free(known);
}

static bool free_entry(void *context, vms_map_entry *entry) {
    (void)context;
    free_request((request *)(uintptr_t)entry->value);
    return false;
}

/* It is in the pool, and may outlive the recording. */
typedef struct pool_owner {
    const vmj_global *global;
    const nginx_pool *pool;
} pool_owner;

static void on_pool_freed(void *data) {
    const pool_owner *owner = data;
    vmj_state *state = vmj_state_at(owner->global);
    if (!state)
        return;
    request *known =
        (request *)(uintptr_t)vms_map_remove(&state->requests.by_pool, (uintptr_t)owner->pool, 0);
    if (!known)
        return;
    state->busy++;
    vmj_newest_report(state);
    end_region(state, known);
    state->tasks.open_regions--;
    state->requests.upcoming = NULL;
    if (state->requests.spare_count < VMJ_SPARE_REQUESTS)
        state->requests.spares[state->requests.spare_count++] = known;
    else
        free_request(known);
    state->busy--;
}

static request *new_request(vmj_state *state, nginx_pool *pool) {
    request *made = state->requests.spare_count
                        ? state->requests.spares[--state->requests.spare_count]
                        : calloc(1, sizeof *made);
    if (made && !made->region)
        made->region = vms_stack_new();
    nginx_cleanup *cleanup = made && made->region ? add_cleanup(pool, sizeof(pool_owner)) : NULL;
    if (cleanup && vms_map_put(&state->requests.by_pool, (uintptr_t)pool, 0, (uintptr_t)made)) {
        cleanup->handler = on_pool_freed;
        *(pool_owner *)cleanup->data = (pool_owner){state->global, pool};
        made->name = 0;
        state->tasks.open_regions++;
        return made;
    }
    free_request(made);
    vms_loss(state->recording, "requests that are not regions, for want of memory", 1);
    return NULL;
}

/* Puts the request's region on the thread, until it is suspended. NULL, with nothing done, for a
 * timer and before nginx has chosen a location. */
static request *enter(vmj_state *state, const nginx_request *handled) {
    if (!handled || handled->signature != HTTP_SIGNATURE || handled->connection->descriptor < 0)
        return NULL;
    nginx_pool *pool = pool_of(state, handled);
    if (!pool)
        return NULL;
    /* A main request is the first thing in its pool. */
    const nginx_request *main = (const nginx_request *)(pool + 1);
    if (main->signature != HTTP_SIGNATURE || main->connection != handled->connection)
        main = handled;
    const nginx_location *location = main->locations[*core_module];
    request *known =
        (request *)(uintptr_t)vms_map_get(&state->requests.by_pool, (uintptr_t)pool, 0);
    if (!known && (!location->name_length || !(known = new_request(state, pool))))
        return NULL;
    vms_fn name = location->name_length ? region_of(state, location) : known->name;
    vmj_newest_report(state);
    if (known->name && known->name != name)
        end_region(state, known);
    vms_stack_resume(state->thread, known->name == name ? known->region : NULL);
    if (known->name != name)
        vms_span_begin(state->thread, name);
    known->name = name;
    return known;
}

void vmj_requests_make_task(vmj_state *state, lua_State *L) {
    request *known = state->requests.is_active ? enter(state, request_of(L)) : NULL;
    vmj_turns_make_task(state, L);
    if (known)
        vms_stack_suspend(state->thread, known->region);
}

static bool is_main_at_rest(vmj_state *state, lua_State *L) {
    return state->requests.is_active && vmj_coroutine_of(L) == state->global->main &&
           !state->global->main->c_frame && vmj_turns_last(state) == L;
}

/* Filters, and other handlers that cannot yield, run on the main thread. nginx gives that their
 * request, and then calls them. Under a coroutine they are in its request already. */
static void set_data(lua_State *L, void *data) {
    original_set_data(L, data);
    vmj_state *state = vmj_state_of(L);
    if (!state || !is_main_at_rest(state, L))
        return;
    state->busy++;
    vmj_threads_follow(state);
    state->requests.upcoming = enter(state, data);
    if (state->requests.upcoming)
        vms_stack_suspend(state->thread, state->requests.upcoming->region);
    state->busy--;
}

bool vmj_requests_begin_call(vmj_state *state, lua_State *L) {
    if (!state->requests.upcoming || !is_main_at_rest(state, L))
        return false;
    state->requests.called = state->requests.upcoming;
    state->requests.upcoming = NULL;
    vms_stack_resume(state->thread, state->requests.called->region);
    return true;
}

/* The handler may have stopped the recording, and started another. */
void vmj_requests_end_call(vmj_state *state) {
    if (!state->requests.called)
        return;
    vmj_newest_report(state);
    vms_unwind_to(state->thread, VMS_FRAME_BASE);
    vms_stack_suspend(state->thread, state->requests.called->region);
    state->requests.called = NULL;
}

static void find_nginx(void) {
    request_of = (__typeof__(request_of))dlsym(RTLD_DEFAULT, "ngx_http_lua_get_request");
    add_cleanup = (__typeof__(add_cleanup))dlsym(RTLD_DEFAULT, "ngx_pool_cleanup_add");
    core_module = dlsym(RTLD_DEFAULT, "ngx_http_core_module");
    vms_redirect("lua_setexdata", (void (*)(void))set_data, &original_set_data);
}

void vmj_requests_start(vmj_state *state) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_nginx);
    state->requests.is_active = request_of && add_cleanup && core_module;
    if (!state->requests.is_active)
        vms_note(state->recording, 0,
                 "Requests are not regions, because this nginx does not export its modules' API.");
}

void vmj_requests_stop(vmj_state *state) {
    state->requests.is_active = false;
    state->requests.upcoming = NULL;
    while (state->requests.spare_count)
        free_request(state->requests.spares[--state->requests.spare_count]);
    vms_map_visit(&state->requests.by_pool, free_entry, NULL);
    vms_map_clear(&state->requests.by_pool);
    vms_map_clear(&state->requests.regions);
}
