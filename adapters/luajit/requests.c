#include "requests.h"

#include "adapter.h"
#include "heap.h"
#include "hosts.h"
#include "search.h"
#include "threads.h"
#include "turns.h"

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

typedef struct request {
    vms_fn name;
    vms_stack *region; /* The region's frame, while none of the request's code runs. */
} request;

static const nginx_request *(*request_of)(lua_State *L);
static nginx_cleanup *(*add_cleanup)(nginx_pool *pool, size_t size);
static const size_t *core_module; /* It starts with its index among the modules. */
static size_t pool_field;
static void (*original_set_data)(lua_State *L, void *data);
static __typeof__(lua_pcall) *original_pcall;

static bool is_active;
static size_t stops;      /* A handler may stop the recording. */
static vms_map requests;  /* By their pools. */
static vms_map regions;   /* By their locations. */
static request *upcoming; /* The one whose handler the next lua_pcall runs. */

/* Making one takes four allocations. */
enum { MOST_SPARES = 64 };
static request *spares[MOST_SPARES];
static size_t spare_count;

static bool is_pool(const nginx_pool *address) {
    nginx_pool pool;
    return vms_read(&pool, address, sizeof pool) && pool.last >= (const char *)(address + 1) &&
           pool.last <= pool.end && pool.largest_block > 0 &&
           pool.largest_block <= (size_t)(pool.end - (const char *)(address + 1));
}

static nginx_pool *pool_of(const nginx_request *handled) {
    for (size_t i = FIRST_POOL_FIELD; !pool_field && i < POOL_FIELDS; i++)
        if (is_pool(handled->pointers[i]))
            pool_field = i;
    if (pool_field)
        return handled->pointers[pool_field];
    vms_loss(vmj.recording, "requests that are not regions, since this nginx is laid out otherwise",
             1);
    return NULL;
}

static vms_fn region_of(const nginx_location *location) {
    vms_fn region = (vms_fn)vms_map_get(&regions, (uintptr_t)location, 0);
    if (region)
        return region;
    char name[VML_NAME_SIZE];
    snprintf(name, sizeof name, "location %.*s", (int)location->name_length, location->name);
    region = vms_fn_intern(VMS_KIND_REGION, name, NULL, 0);
    vms_map_put(&regions, (uintptr_t)location, 0, region);
    return region;
}

static void end_region(request *known) {
    vms_stack_resume(vmj.thread, known->region);
    vms_stack_suspend(vmj.thread, NULL);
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

static void on_pool_freed(void *pool) {
    request *known = (request *)(uintptr_t)vms_map_remove(&requests, (uintptr_t)pool, 0);
    if (!known)
        return;
    vmj.busy++;
    vmj_heap_settle();
    end_region(known);
    vmj.tasks.open_regions--;
    upcoming = NULL;
    if (spare_count < MOST_SPARES)
        spares[spare_count++] = known;
    else
        free_request(known);
    vmj.busy--;
}

static request *new_request(nginx_pool *pool) {
    request *made = spare_count ? spares[--spare_count] : calloc(1, sizeof *made);
    if (made && !made->region)
        made->region = vms_stack_new();
    nginx_cleanup *cleanup = made && made->region ? add_cleanup(pool, 0) : NULL;
    if (cleanup && vms_map_put(&requests, (uintptr_t)pool, 0, (uintptr_t)made)) {
        cleanup->handler = on_pool_freed;
        cleanup->data = pool;
        made->name = 0;
        vmj.tasks.open_regions++;
        return made;
    }
    free_request(made);
    vms_loss(vmj.recording, "requests that are not regions, for want of memory", 1);
    return NULL;
}

/* Puts the request's region on the thread, until it is suspended. NULL, with nothing done, for a
 * timer and before nginx has chosen a location. */
static request *enter(const nginx_request *handled) {
    if (!handled || handled->signature != HTTP_SIGNATURE || handled->connection->descriptor < 0)
        return NULL;
    nginx_pool *pool = pool_of(handled);
    if (!pool)
        return NULL;
    /* A main request is the first thing in its pool. */
    const nginx_request *main = (const nginx_request *)(pool + 1);
    if (main->signature != HTTP_SIGNATURE || main->connection != handled->connection)
        main = handled;
    const nginx_location *location = main->locations[*core_module];
    request *known = (request *)(uintptr_t)vms_map_get(&requests, (uintptr_t)pool, 0);
    if (!known && (!location->name_length || !(known = new_request(pool))))
        return NULL;
    vms_fn name = location->name_length ? region_of(location) : known->name;
    vmj_heap_settle();
    if (known->name && known->name != name)
        end_region(known);
    vms_stack_resume(vmj.thread, known->name == name ? known->region : NULL);
    if (known->name != name)
        vms_span_begin(vmj.thread, name);
    known->name = name;
    return known;
}

void vmj_requests_make_task(lua_State *L) {
    request *known = is_active ? enter(request_of(L)) : NULL;
    vmj_turns_make_task(L);
    if (known)
        vms_stack_suspend(vmj.thread, known->region);
}

static bool is_main_at_rest(lua_State *L) {
    return vmj_is_recorded(L) && is_active && vmj_coroutine_of(L) == vmj.global->main &&
           !vmj.global->main->c_frame && vmj_turns_last() == L;
}

/* Filters, and other handlers that cannot yield, run on the main thread. nginx gives that their
 * request, and then calls them. Under a coroutine they are in its request already. */
static void set_data(lua_State *L, void *data) {
    original_set_data(L, data);
    if (!is_main_at_rest(L))
        return;
    vmj.busy++;
    vmj_threads_follow();
    upcoming = enter(data);
    if (upcoming)
        vms_stack_suspend(vmj.thread, upcoming->region);
    vmj.busy--;
}

static int call_protected(lua_State *L, int arguments, int results, int handler) {
    if (!is_main_at_rest(L) || !upcoming)
        return original_pcall(L, arguments, results, handler);
    request *known = upcoming;
    vms_thread *thread = vmj.thread;
    size_t stops_before = stops;
    upcoming = NULL;
    vms_stack_resume(thread, known->region);
    int status = original_pcall(L, arguments, results, handler);
    if (stops == stops_before) {
        vmj_heap_settle();
        vms_unwind_to(thread, VMS_FRAME_BASE);
        vms_stack_suspend(thread, known->region);
    }
    return status;
}

static void find_nginx(void) {
    request_of = (__typeof__(request_of))dlsym(RTLD_DEFAULT, "ngx_http_lua_get_request");
    add_cleanup = (__typeof__(add_cleanup))dlsym(RTLD_DEFAULT, "ngx_pool_cleanup_add");
    core_module = dlsym(RTLD_DEFAULT, "ngx_http_core_module");
    vms_redirect("lua_setexdata", (void (*)(void))set_data, &original_set_data);
    if (original_set_data)
        VML_REDIRECT(lua_pcall, call_protected, original_pcall);
}

void vmj_requests_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_nginx);
    is_active = request_of && add_cleanup && core_module;
    if (!is_active)
        vms_note(vmj.recording, 0,
                 "Requests are not regions, because this nginx does not export its modules' API.");
}

void vmj_requests_stop(void) {
    is_active = false;
    stops++;
    upcoming = NULL;
    while (spare_count)
        free_request(spares[--spare_count]);
    vms_map_visit(&requests, free_entry, NULL);
    vms_map_clear(&requests);
    vms_map_clear(&regions);
}
