#include "trace_code.h"

#include <stdatomic.h>
#include <stdio.h>
#include <vmscope/samples.h>

enum { SLOTS = 64 };
enum { EMPTY, FILLING, FULL };

static struct noticed_trace {
    atomic_int state;
    unsigned number;
    uintptr_t code;
    size_t size;
} noticed[SLOTS];

static atomic_uint turns;

void vmj_trace_code_notice(const vmj_trace *trace) {
    struct noticed_trace *slot = &noticed[turns++ % SLOTS];
    if (!atomic_compare_exchange_strong(&slot->state, &(int){EMPTY}, FILLING))
        return;
    slot->number = trace->number;
    slot->code = trace->code;
    slot->size = trace->code_size;
    slot->state = FULL;
}

static void add_trace(const struct noticed_trace *trace) {
    char name[32];
    snprintf(name, sizeof name, "trace %u", trace->number);
    vms_fn fn = vms_fn_intern(VMS_KIND_NATIVE, name, NULL, 0);
    vms_location first, last;
    if (!vms_code_find(trace->code, &first) ||
        !vms_code_find(trace->code + trace->size - 1, &last) || first.fn != fn || last.fn != fn)
        vms_code_add(trace->code, trace->size, fn, VMS_TIER_JIT);
}

void vmj_trace_code_map(void) {
    for (unsigned oldest = turns, i = 0; i < SLOTS; i++) {
        struct noticed_trace *slot = &noticed[(oldest + i) % SLOTS];
        if (slot->state != FULL)
            continue;
        add_trace(slot);
        slot->state = EMPTY;
    }
}
