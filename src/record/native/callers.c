#include "record/native/callers.h"

#include <vmscope/map.h>

#include "base/support.h"
#include "record/names/registry.h"

enum { MOST_CALLERS = 1 << 20 };

/* Under the registry lock. List n is at index n - 1. */
static struct machine_caller {
    vms_fn fn;
    uint32_t outer;
    uint32_t depth;
} * machine_callers;
static size_t machine_caller_capacity;
static vms_map caller_lists;

static uint32_t list_with(uint32_t outer, vms_fn fn) {
    uint32_t list = (uint32_t)vms_map_get(&caller_lists, fn, outer);
    size_t count = caller_lists.count;
    if (list || count == MOST_CALLERS ||
        !VMS__RESERVE(machine_callers, machine_caller_capacity, count + 1) ||
        !vms_map_put(&caller_lists, fn, outer, count + 1))
        return list;
    machine_callers[count] =
        (struct machine_caller){fn, outer, outer ? machine_callers[outer - 1].depth + 1 : 1};
    return (uint32_t)count + 1;
}

uint32_t vms__callers_intern(const vms_location *stack, size_t depth) {
    uint32_t list = 0;
    vms__registry_lock();
    while (depth && (list = list_with(list, stack[--depth].fn)))
        continue;
    vms__registry_unlock();
    return list;
}

void vms__callers_write(vms__encoder *encoder, uint32_t list) {
    if (!list)
        return;
    vms__registry_lock();
    VMS__NUMBERS(encoder, machine_callers[list - 1].depth);
    for (; list; list = machine_callers[list - 1].outer)
        VMS__NUMBERS(encoder, machine_callers[list - 1].fn);
    vms__registry_unlock();
}
