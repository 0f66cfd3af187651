#include "call_sites.h"

#include <pthread.h>
#include <stdlib.h>

#include "../methods.h"
#include "../names.h"
#include "../session.h"
#include "method_data.h"

/* A site, and the VM's counts as they were last handed to it. */
typedef struct call_site {
    vms_site *site;
    uint64_t pass; /* The last one that found the call. */
    uint64_t rest;
    receiver_row rows[];
} call_site;

static struct {
    pthread_mutex_t lock;
    bool is_started;
    bool has_sites;
    vms_map sites;        /* From a method and the index of a bytecode to a call_site. */
    vms_map observations; /* From a class. It lasts for one pass, since classes can be unloaded. */
    uint64_t pass;
    uint64_t next_pass_ns;
    uint64_t without_memory; /* Calls in this pass. */
} all = {.lock = PTHREAD_MUTEX_INITIALIZER};

static vms_observation observation_of(uintptr_t klass) {
    vms_observation seen = (vms_observation)vms_map_get(&all.observations, klass, 0);
    if (!seen) {
        vms_type type = {.class_pointer = klass, .name = type_label_of_class(klass)};
        seen = vms_observation_intern(&type, NULL);
        vms_map_put(&all.observations, klass, 0, seen);
    }
    return seen;
}

static call_site *site_of(const call_profile *call) {
    call_site *known =
        (void *)(uintptr_t)vms_map_get(&all.sites, call->method, (uintptr_t)call->bci);
    if (known)
        return known;
    method_place place = method_at(call->method, call->bci);
    call_site *made = calloc(1, sizeof *made + call->width * sizeof *made->rows);
    if (made && vms_map_put(&all.sites, call->method, (uintptr_t)call->bci, (uintptr_t)made)) {
        made->site = vms_site_new(place.fn, place.line, method_data_operand(call), UINT32_MAX);
        return made;
    }
    free(made);
    return NULL;
}

/* Threads count without a lock, so one of them can set a counter back. */
static uint64_t catch_up(uint64_t *known, uint64_t now) {
    uint64_t growth = now > *known ? now - *known : 0;
    *known += growth;
    return growth;
}

static void on_call(void *context, const call_profile *call) {
    (void)context;
    size_t used = 0;
    for (size_t i = 0; i < call->width; i++)
        used += call->rows[i].klass != 0;
    if (!used)
        return;
    call_site *known = site_of(call);
    all.without_memory += !known || !known->site;
    if (!known)
        return;
    all.has_sites = true;
    known->pass = all.pass;
    vms_seen_count counts[MOST_RECEIVER_ROWS];
    size_t length = 0;
    for (size_t i = 0; i < call->width; i++) {
        const receiver_row *row = &call->rows[i];
        if (known->rows[i].klass != row->klass)
            known->rows[i] = (receiver_row){row->klass, 0};
        uint64_t growth = row->klass ? catch_up(&known->rows[i].count, row->count) : 0;
        if (growth)
            counts[length++] = (vms_seen_count){observation_of(row->klass), growth};
    }
    /* With a row to spare, the rest are calls that C1 bound without looking at the receiver. */
    uint64_t rest = catch_up(&known->rest, call->rest);
    rest = used == call->width ? rest : 0;
    if (length || rest)
        vms_observe_counts(known->site, counts, length, rest);
}

static bool keep_if_found(void *context, vms_map_entry *entry) {
    (void)context;
    call_site *known = (void *)(uintptr_t)entry->value;
    if (known->pass == all.pass)
        return true;
    vms_site_free(known->site);
    free(known);
    return false;
}

/* Reads every method's profile once. Returns how many it could not read or keep, which the next
 * pass makes up for. */
static uint64_t run_pass(void) {
    all.pass++;
    all.without_memory = 0;
    uint64_t unread = method_data_visit(on_call, NULL);
    vms_map_clear(&all.observations);
    /* The calls that a whole pass did not find are those of unloaded classes. */
    if (!unread)
        vms_map_visit(&all.sites, keep_if_found, NULL);
    return unread + all.without_memory;
}

const char *call_sites_start(void) {
    if (!method_data_width())
        return "Receiver types are not available, because the JVM runs with "
               "-XX:TypeProfileWidth=0.";
    pthread_mutex_lock(&all.lock);
    all.is_started = true;
    all.has_sites = false;
    all.next_pass_ns = 0;
    pthread_mutex_unlock(&all.lock);
    return NULL;
}

void call_sites_update(void) {
    enum { REST_PER_WORK = 100 };
    pthread_mutex_lock(&all.lock);
    uint64_t start = vms_now_ns();
    if (all.is_started && start >= all.next_pass_ns) {
        run_pass();
        all.next_pass_ns = start + REST_PER_WORK * (vms_now_ns() - start);
    }
    pthread_mutex_unlock(&all.lock);
}

void call_sites_stop(void) {
    pthread_mutex_lock(&all.lock);
    if (all.is_started) {
        uint64_t missed = run_pass();
        if (missed)
            vms_loss(session.recording, "readings of receiver types", missed);
        else if (!all.has_sites)
            vms_note(session.recording, VMS_RECORD_TYPES,
                     "HotSpot has counted no receivers. It does so only for code that is on its "
                     "way to C2, so never with -Xint or -XX:TieredStopAtLevel=1.");
        all.pass++;
        vms_map_visit(&all.sites, keep_if_found, NULL);
        vms_map_clear(&all.sites);
        all.is_started = false;
    }
    pthread_mutex_unlock(&all.lock);
}
