/* Rewrites the additions of a hot word for integers. It never learns from a guard that fails, so a
 * program can make it go round in circles. */
#include "vm.h"

enum { HOT_CALLS = 100, SITE_LIMIT = 1000 };

static vms_tier quick_tier;
static vms_observation observations[TYPE_COUNT];
static vms_counter *cache_misses;
static vms_histogram *cache_depths;

void optimiser_start(void) {
    quick_tier = vms_tier_define("quick", VMS_TRAIT_SPECIALISED);
    vms_jit_declare(recording, VMS_JIT_BIT(VMS_JIT_COMPILED) | VMS_JIT_BIT(VMS_JIT_DEOPT_ONE));

    for (value_type type = NIL; type < TYPE_COUNT; type++)
        observations[type] =
            vms_observation_intern(&(vms_type){.name = vms_label_intern(type_name(type))}, NULL);

    cache_misses = vms_counter_intern("dispatch", "misses", "Inline cache misses", "count");
    cache_depths = vms_histogram_intern("cache depth", VMS_SCALE_LINEAR, CACHE_WIDTH + 1);
}

void observe_operand(word *owner, instruction *at, value_type type) {
    if (!at->site)
        at->site = vms_site_new(owner->profile_id, at->line, vms_label_intern("sum"), SITE_LIMIT);
    vms_observe(at->site, observations[type]);
}

static bool adds_only_integers(const instruction *at) {
    vms_site_summary seen;
    vms_site_read(at->site, &seen);
    return seen.state == VMS_SITE_MONOMORPHIC && seen.seen[0] == observations[INTEGER];
}

static void specialise(word *hot) {
    for (instruction *at = hot->code; at < hot->code + hot->length; at++)
        if (at->op == OP_ADD && adds_only_integers(at))
            at->op = OP_ADD_INTEGERS;
    hot->tier = quick_tier;
}

void count_call(machine *vm, word *callee) {
    if (callee->tier != VMS_TIER_INTERP || ++callee->calls < HOT_CALLS)
        return;
    uint64_t start_ns = vms_now_ns();
    locate(vm);
    vms_compile_begin(vm->thread);
    specialise(callee);
    vms_compile_end(vm->thread);
    vms_jit(vm->thread, &(vms_jit_event){.size = sizeof(vms_jit_event),
                                         .kind = VMS_JIT_COMPILED,
                                         .tier = quick_tier,
                                         .fn = callee->profile_id,
                                         .time_ns = vms_now_ns() - start_ns});
}

void deoptimise(machine *vm, frame *top) {
    locate(vm);
    vms_jit(vm->thread, &(vms_jit_event){.size = sizeof(vms_jit_event),
                                         .kind = VMS_JIT_DEOPT_ONE,
                                         .tier = VMS_TIER_INTERP,
                                         .line = top->at->line,
                                         .reason = vms_label_intern("expected integers")});
    vms_deopt_add(VMS_DEOPT_COUNT, 1);
    top->at->op = OP_ADD;
    top->tier = top->word->tier = VMS_TIER_INTERP;
    top->word->calls = 0;
    vms_site_rearm(top->at->site, SITE_LIMIT, true);
}

void look_up_method(instruction *at, value_type type) {
    size_t depth = 0;
    while (depth < CACHE_WIDTH && at->cache[depth].seen &&
           at->cache[depth].seen != observations[type])
        depth++;
    vms_histogram_add(cache_depths, depth);
    if (depth == CACHE_WIDTH) {
        vms_count(cache_misses, 1);
        at->misses++;
    } else {
        at->cache[depth] = (vms_seen_count){observations[type], at->cache[depth].count + 1};
    }
}

void report_feedback(word *owner) {
    for (instruction *at = owner->code; at < owner->code + owner->length; at++) {
        vms_site_free(at->site);
        if (!at->cache[0].seen || !vms_records(recording, VMS_RECORD_TYPES))
            continue;
        vms_site *site = vms_site_new(owner->profile_id, at->line,
                                      vms_label_intern("receiver of size"), UINT32_MAX);
        vms_observe_counts(site, at->cache, CACHE_WIDTH, at->misses);
        vms_site_free(site);
    }
}
