#include "collector.h"

#include "binding.h"
#include "hooks.h"

#include <string.h>

static _Atomic(lua_CFunction) original_collectgarbage;

/* A sweep's cursor stands still while it frees a run of dead objects. */
static bool cursor_moved(const vml_state *state) {
    return vm_gc_cursor(state->global) != VML_LOAD(state->collector.cursor) ||
           (vm_gc_sweeping(state->global) &&
            vm_heap_bytes(state->global) < VML_LOAD(state->collector.heap_bytes));
}

/* A step that the program asks for may move the threshold first, and ends when the call does. In a
 * steady loop, a step that is a whole cycle can put the threshold back where it was; the collector
 * counts as stopped while such a step runs finalisers. */
static bool step_ended(const vml_state *state) {
    const vml_collector *c = &state->collector;
    const vm_global *g = state->global;
    if (VML_LOAD(c->requested))
        return false;
    return vm_gc_threshold(g) != VML_LOAD(c->threshold) ||
           (VM_PEEK(g->white) != vm_gc_cursor_white(VML_LOAD(c->cursor)) &&
            vm_gc_between_cycles(g) && vm_gc_running(g));
}

bool vml_collector_in_step(const vml_state *state) {
    return atomic_load_explicit(&state->collector.due, memory_order_acquire) &&
           cursor_moved(state) && !step_ended(state);
}

static void end_cycle(vml_state *state) {
    vml_collector *c = &state->collector;
    if (c->spent_ns) {
        c->row.duration_ns = c->spent_ns;
        c->row.max_pause_ns = c->longest_ns;
    }
    c->row.cleared_bytes = c->cleared_bytes;
    c->row.retained_bytes = c->row.heap_bytes = (uint64_t)vm_heap_bytes(state->global);
    vms_gc_end(state->thread, &c->row);
    c->open = false;
    c->first_step_ns = c->spent_ns = c->longest_ns = c->cleared_bytes = 0;
}

/* The recorder hears of a cycle when its marking is over, since frees and ages count from there.
 * Code that was sampled until now may be swept next. */
void vml_collector_begin_cycle(vml_state *state) {
    vml_collector *c = &state->collector;
    c->white = state->global->white;
    vms_samples_name(state->recording);
    if (!c->cycles)
        return;
    if (c->open)
        end_cycle(state);
    bool minor = vm_gc_generational(state->global) && !c->wants_full;
    c->row.size = sizeof c->row;
    vms_gc_begin(state->thread, &c->row,
                 VMS_GC_INCREMENTAL | VMS_GC_ESTIMATED | (minor ? 0 : VMS_GC_FULL));
    c->row.cause = vms_label_intern(VML_LOAD(c->requested) ? "collectgarbage" : "allocation");
    if (!c->first_step_ns && c->timed && VML_LOAD(c->due))
        c->first_step_ns = VML_LOAD(c->not_before_ns);
    if (c->first_step_ns)
        c->row.start_ns = c->first_step_ns;
    c->open = true;
}

static void time_step(vml_state *state) {
    vml_collector *c = &state->collector;
    uint64_t start = VML_LOAD(c->not_before_ns), end = VML_LOAD(c->not_after_ns);
    if (end <= start)
        end = vms_now_ns();
    uint64_t spent = end - start;
    c->first_step_ns = c->first_step_ns ? c->first_step_ns : start;
    c->spent_ns += spent;
    c->longest_ns = spent > c->longest_ns ? spent : c->longest_ns;
    if (state->exact_clock && state->calls)
        vms_phase_estimate(state->thread, VMS_FN_GC, (vms_duration){spent, spent});
}

static void account_for_step(vml_state *state) {
    vml_collector *c = &state->collector;
    const vm_global *g = state->global;
    if (vml_collector_has_new_cycle(state))
        vml_collector_begin_cycle(state);
    bool stepped = cursor_moved(state) || step_ended(state);
    if (c->timed && VML_LOAD(c->due) && stepped)
        time_step(state);
    if (c->open && vm_gc_between_cycles(g))
        end_cycle(state);
    VML_STORE(c->due, false);
    VML_STORE(c->requested, false);
    c->wants_full = false;
    c->epoch = vm_gc_epoch(g);
}

static void expect_step(vml_state *state) {
    vml_collector *c = &state->collector;
    VML_STORE(c->threshold, vm_gc_threshold(state->global));
    VML_STORE(c->heap_bytes, vm_heap_bytes(state->global));
    VML_STORE(c->cursor, vm_gc_cursor(state->global));
    if (c->timed) {
        VML_STORE(c->not_before_ns, vms_now_ns());
        VML_STORE(c->not_after_ns, 0);
    }
    atomic_store_explicit(&c->due, true, memory_order_release);
}

static bool step_is_due(const vml_state *state, ptrdiff_t bytes) {
    return vm_gc_due(state->global, bytes) && vm_gc_running(state->global);
}

void vml_collector_look(vml_state *state, ptrdiff_t bytes) {
    /* The collector resizes stacks and runs finalisers, and so allocates too. */
    if (vml_collector_in_step(state))
        return;
    account_for_step(state);
    if (!step_is_due(state, bytes))
        return;
    if (state->collector.timed)
        vml_hooks_arm(state, VML_LOAD(state->running));
    expect_step(state);
}

void vml_collector_between_steps(vml_state *state) {
    account_for_step(state);
    if (step_is_due(state, 0))
        expect_step(state);
}

/* Where no hook brackets a step, ticks keep the program's own time out of it. */
void vml_collector_tick(vml_state *state) {
    vml_collector *c = &state->collector;
    uint64_t now = vms_now_ns();
    if (!c->timed || !atomic_load_explicit(&c->due, memory_order_acquire))
        return;
    if (step_ended(state)) {
        if (!VML_LOAD(c->not_after_ns))
            VML_STORE(c->not_after_ns, vms_now_ns());
    } else if (!cursor_moved(state)) {
        uint64_t start = VML_LOAD(c->not_before_ns);
        if (start < now)
            atomic_compare_exchange_strong(&c->not_before_ns, &start, now);
    }
}

static int collectgarbage_watched(lua_State *L) {
    vml_state *state = vml_state_of(L);
    const char *option = lua_type(L, 1) == LUA_TSTRING ? lua_tostring(L, 1) : "collect";
    if (!state || !state->collector.watched || strcmp(option, "count") == 0 ||
        vml_collector_in_step(state))
        return original_collectgarbage(L);
    account_for_step(state);
    VML_STORE(state->collector.requested, true);
    state->collector.wants_full = strcmp(option, "step") != 0;
    expect_step(state);
    /* A finaliser may raise an error, and the hook then ends the step: this one, or else the one
     * that the next sample arms. It may also stop recording. */
    if (state->collector.timed)
        vml_hooks_arm(state, L);
    int results = original_collectgarbage(L);
    if ((state = vml_state_of(L)) && state->collector.watched)
        vml_collector_between_steps(state);
    return results;
}

bool vml_collector_is_wrapper(const void *code) { return code == collectgarbage_watched; }

void vml_collector_open(lua_State *L) {
    vml_wrap(&original_collectgarbage, L, "_G", "collectgarbage", collectgarbage_watched);
}

void vml_collector_start(vml_state *state) {
    vml_collector *c = &state->collector;
    if (!state->global)
        return;
    c->cycles = vms_records(state->recording, VMS_RECORD_GC | VMS_RECORD_LIVE | VMS_RECORD_TRACE);
    c->timed = vms_records(state->recording, VMS_RECORD_GC) || state->exact_clock;
    c->white = state->global->white;
    c->epoch = vm_gc_epoch(state->global);
    c->watched = true;
}

void vml_collector_finish(vml_state *state) {
    if (state->collector.watched)
        account_for_step(state);
    if (state->collector.open)
        end_cycle(state);
}
