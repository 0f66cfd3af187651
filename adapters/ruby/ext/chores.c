#include "chores.h"

#include "cache.h"
#include "headroom.h"
#include "session.h"

#include <stdatomic.h>

static atomic_uint pending, unhurried;
static void (*performer)(unsigned chores);

static void run(void *unused) {
    (void)unused;
    /* At the stack's limit, chores wait for the next request. A forked child would have none. */
    bool has_room = !headroom_is_short() || chores_pending(CHORE_FORKED);
    if (has_room && session_in_main_ractor() && !session.own_work)
        performer(atomic_exchange(&pending, 0));
}

#if RUBY_SINCE(3, 3)
static rb_postponed_job_handle_t job;

static void prepare(void) { job = rb_postponed_job_preregister(0, run, NULL); }

static void trigger(void) {
    if (job != POSTPONED_JOB_HANDLE_INVALID)
        rb_postponed_job_trigger(job);
}
#else
/* These versions publish a slot of their job queue before they fill it, so a thread that looks at
 * that instant runs what the slot held before. That must not be uninitialised memory. */
static void prepare(void) {
    for (int slot = 0; slot < 16; slot++)
        rb_postponed_job_register(0, run, NULL);
}

static void trigger(void) { rb_postponed_job_register_one(0, run, NULL); }
#endif

void chores_init(void (*perform)(unsigned chores)) {
    performer = perform;
    prepare();
}

void chores_request_soon(unsigned chores) { pending |= chores; }

void chores_request(unsigned chores) {
    if (atomic_fetch_or(&pending, chores) | chores)
        trigger();
}

/* Ruby writes to the running fiber when it is asked for a job. The lock keeps that from being freed
 * meanwhile. */
void chores_request_from_outside(unsigned chores) {
    cache_lock();
    chores_request(chores);
    cache_unlock();
}

void chores_request_unhurried(unsigned chores) { unhurried |= chores; }

void chores_take_over_hooks(void) {
    if (chores_pending(CHORE_HOOKS))
        trigger();
}

void chores_offer_moment(void) {
    chores_take_over_hooks();
    if (unhurried)
        chores_request(atomic_exchange(&unhurried, 0));
}

void chores_offer_moment_from_outside(void) {
    if (unhurried)
        chores_request_from_outside(atomic_exchange(&unhurried, 0));
}

bool chores_pending(unsigned chores) { return pending & chores; }
