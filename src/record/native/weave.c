/* A tie says which machine frame runs one of the VM's frames. The VM gives it as an address on the
 * stack, or as the address of a C function. The two stacks are matched at their ties. In this file
 * both are counted from their outermost frames. */
#include "record/native/weave.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "record/names/names.h"
#include "record/names/registry.h"
#include "record/native/addresses.h"
#include "record/thread.h"

typedef struct weaving {
    const vms_recording *recording;
    const vms__two_stacks *stacks;
    size_t next; /* The first machine frame that has no position yet. */
    /* For each machine frame, how many of the VM's frames lie outside it. */
    uint32_t *positions;

    /* The last native function of the VM's stack that was found on the machine's. */
    uint32_t owner_position;
    uint16_t owner_module; /* 0 if there is none. */
    bool owns_one_run;

    size_t gap_position; /* Where frames may be missing, plus one; or 0. */
} weaving;

static uintptr_t interpreter_address(const vms_recording *recording) {
    const vms_host *host = &recording->host;
    return host->interpreter_address ? host->interpreter_address : (uintptr_t)host->walk_stack;
}

const vms__module *vms__interpreter_module(const vms_recording *recording) {
    return vms__module_at(interpreter_address(recording));
}

static bool is_profilers(const vms_recording *recording, const vms__module *module) {
    return !vms__module_holds(module, interpreter_address(recording)) &&
           (vms__module_holds(module, (uintptr_t)recording->host.walk_stack) ||
            vms__module_holds(module, (uintptr_t)vms__weave));
}

static bool is_foreign_module(const vms_recording *recording, const vms__module *module) {
    return module && !vms__module_holds(module, interpreter_address(recording)) &&
           !is_profilers(recording, module);
}

const vms__module *vms__foreign_module_at(const vms_recording *recording, uintptr_t address) {
    vms__modules_refresh();
    const vms__module *module = vms__module_at(address);
    return is_foreign_module(recording, module) ? module : NULL;
}

static const vms__machine_frame *machine_frame(const weaving *weave, size_t index) {
    return &weave->stacks->machine[weave->stacks->machine_depth - 1 - index];
}

static bool is_foreign_frame(const weaving *weave, size_t index) {
    return is_foreign_module(weave->recording,
                             vms__module_numbered(machine_frame(weave, index)->module));
}

static void place_up_to(weaving *weave, size_t end, size_t position) {
    for (; weave->next < end; weave->next++)
        weave->positions[weave->next] = (uint32_t)position;
}

/* A C function may call into the VM and be called back by it many times before any script runs. So
 * it has the native frames that follow its own, and any later run of them that its library is in.
 */
static void place_owners_frames(weaving *weave, size_t end) {
    size_t owned = weave->next;
    bool run_is_owned = true;
    for (size_t i = weave->next; weave->owner_module && i < end; i++) {
        if (is_foreign_frame(weave, i)) {
            run_is_owned |=
                !weave->owns_one_run && machine_frame(weave, i)->module == weave->owner_module;
            continue;
        }
        owned = run_is_owned ? i : owned;
        run_is_owned = false;
    }
    place_up_to(weave, owned, weave->owner_position);
    weave->owner_module = 0;
}

/* A function that ends with a tail call has left no frame. The next frame of its library is then
 * used. */
static size_t find_c_function(const weaving *weave, uintptr_t address) {
    size_t depth = weave->stacks->machine_depth, stand_in = depth;
    for (size_t i = weave->next; i < depth; i++) {
        const vms__machine_frame *frame = machine_frame(weave, i);
        if (frame->address - frame->into_function == address)
            return i;
        bool may_stand_in = address == VMS_ANY_ADDRESS
                                ? is_foreign_frame(weave, i)
                                : vms__module_holds(vms__module_numbered(frame->module), address);
        if (stand_in == depth && may_stand_in && !(i && is_foreign_frame(weave, i - 1)))
            stand_in = i;
    }
    return stand_in;
}

/* A function that is built into the interpreter is tied only to its own frame. Another frame of the
 * same module will not do, since the interpreter has so many. */
static void tie_by_built_in(weaving *weave, size_t position, uintptr_t address) {
    for (size_t i = weave->next; i < weave->stacks->machine_depth; i++) {
        const vms__machine_frame *frame = machine_frame(weave, i);
        if (frame->address - frame->into_function != address)
            continue;
        place_owners_frames(weave, i);
        place_up_to(weave, i, position);
        place_up_to(weave, i + 1, position + 1);
        return;
    }
}

static void tie_by_function(weaving *weave, size_t position, uintptr_t address) {
    if (address != VMS_ANY_ADDRESS &&
        !is_foreign_module(weave->recording, vms__module_at(address))) {
        if (weave->recording->options->interpreter_frames)
            tie_by_built_in(weave, position, address);
        return;
    }
    size_t found = find_c_function(weave, address);
    if (found == weave->stacks->machine_depth) {
        weave->gap_position = position + 2;
        return;
    }
    place_owners_frames(weave, found);
    place_up_to(weave, found, position);
    weave->owner_position = (uint32_t)position + 1;
    weave->owner_module = machine_frame(weave, found)->module;
    weave->owns_one_run = address == VMS_ANY_ADDRESS;
    place_up_to(weave, found + 1, position + 1);
}

static void tie_by_entry(weaving *weave, size_t position, uintptr_t entry) {
    const vms__two_stacks *stacks = weave->stacks;
    size_t end = weave->next;
    for (size_t i = end; i < stacks->machine_depth; i++)
        if (machine_frame(weave, i)->end > entry)
            end = i + 1;
    if (!end)
        weave->gap_position = position + 2;
    place_up_to(weave, end, position);
}

/* Counts the outer frames that started the VM, which are the same in every stack. The first of them
 * may be in the VM's own file. */
static size_t count_starting_frames(const weaving *weave) {
    const vms__two_stacks *stacks = weave->stacks;
    size_t first = 1;
    while (first < stacks->machine_depth && is_foreign_frame(weave, first))
        first++;
    return stacks->is_whole && first < stacks->machine_depth ? first : 0;
}

uint64_t vms__hash_shown_frames(const vms_recording *recording, const vms__two_stacks *stacks) {
    const weaving weave = {.recording = recording, .stacks = stacks};
    uint64_t hash = 0;
    uint16_t module = 0;
    bool shows_all = recording->options->interpreter_frames, is_shown = shows_all;
    for (size_t i = count_starting_frames(&weave); i < stacks->machine_depth; i++) {
        const vms__machine_frame *frame = machine_frame(&weave, i);
        if (frame->module != module)
            is_shown = shows_all || is_foreign_frame(&weave, i);
        module = frame->module;
        if (is_shown)
            hash = vms__scatter(hash ^ frame->address ^ (uint64_t)module << 48) | 1;
    }
    return hash;
}

static void find_positions(weaving *weave) {
    const vms__two_stacks *stacks = weave->stacks;
    size_t depth = stacks->script_depth;
    vms__registry_lock();
    for (size_t position = 0; position < depth; position++) {
        uintptr_t entry = stacks->entries ? stacks->entries[depth - 1 - position] : 0;
        uintptr_t function = vms__address_of_fn(stacks->script[depth - 1 - position].fn);
        if (entry)
            tie_by_entry(weave, position, entry);
        else if (function)
            tie_by_function(weave, position, function);
    }
    vms__registry_unlock();
    place_owners_frames(weave, stacks->machine_depth);
    place_up_to(weave, stacks->machine_depth, depth);
    /* If unwinding stopped inside the VM's own code, no frame that would be shown is missing,
     * unless some tie was not found. */
    if (stacks->is_whole)
        weave->gap_position = 0;
    else if (!stacks->machine_depth || is_foreign_frame(weave, 0))
        weave->gap_position = (stacks->machine_depth ? weave->positions[0] : depth) + 1;
}

/* The compiled function that generated code belongs to if the code map does not say, or 0. Such a
 * JIT as Ruby's has one machine frame for all of its calls, so that is running the innermost. */
static vms_fn compiled_fn_at(const weaving *weave, size_t index) {
    const vms__two_stacks *stacks = weave->stacks;
    uint32_t position = weave->positions[index];
    while (++index < stacks->machine_depth && weave->positions[index] == position)
        if (!machine_frame(weave, index)->module)
            return 0;
    const vms_location *script = stacks->script + stacks->script_depth - position;
    const vms_location *end = stacks->script + stacks->script_depth;
    while (script < end && script->tier == VMS_TIER_NATIVE)
        script++;
    return script < end && vms__tier_traits(script->tier) == VMS_TRAIT_COMPILED ? script->fn : 0;
}

static vms_location locate_generated_code(const weaving *weave, size_t index) {
    vms_location found;
    if (vms_code_find(machine_frame(weave, index)->address, &found))
        return found;
    vms_fn fn = compiled_fn_at(weave, index);
    vms_fn_info info = fn ? vms_fn_get(fn) : (vms_fn_info){0};
    /* A function that is still waiting for its name has a stand-in. */
    if (!info.name || !strcmp(info.name, "(unknown)"))
        return (vms_location){vms_fn_intern(VMS_KIND_PHASE, VMS__GENERATED_CODE, NULL, 0),
                              VMS_TIER_NATIVE, 0};
    char name[320];
    snprintf(name, sizeof name, "%s (compiled)", info.name);
    return (vms_location){vms_fn_intern(VMS_KIND_NATIVE, name, info.file, info.line), VMS_TIER_JIT,
                          0};
}

/* The result's `fn` is 0 for a frame that is hidden. Its line is 1, which reserves a place for the
 * real line that the command finds later. */
static vms_location locate_machine_frame(const weaving *weave, size_t index) {
    const vms_recording *recording = weave->recording;
    const vms__machine_frame *frame = machine_frame(weave, index);
    if (!is_foreign_frame(weave, index) && !recording->options->interpreter_frames)
        return (vms_location){0};
    if (!frame->module)
        return locate_generated_code(weave, index);
    bool is_hidden = is_profilers(recording, vms__module_numbered(frame->module));
    return (vms_location){is_hidden ? 0 : vms__address_fn(frame), VMS_TIER_NATIVE, 1};
}

static void add_woven(vms__woven *into, vms_location location) {
    if (location.fn)
        into->stack[into->depth++] = location;
}

bool vms__weave(vms_thread *thread, const vms__two_stacks *stacks, vms__woven *into) {
    if (!VMS__RESERVE(into->stack, into->capacity,
                      stacks->script_depth + stacks->machine_depth + 2) ||
        !VMS__RESERVE(into->positions, into->position_capacity, stacks->machine_depth))
        return false;
    weaving weave = {
        .recording = thread->recording, .stacks = stacks, .positions = into->positions};
    weave.next = stacks->script_depth ? count_starting_frames(&weave) : 0;
    size_t first = weave.next, next = stacks->machine_depth;
    find_positions(&weave);
    into->depth = 0;
    for (size_t position = stacks->script_depth + 1; position--;) {
        for (; next > first && weave.positions[next - 1] >= position; next--)
            add_woven(into, locate_machine_frame(&weave, next - 1));
        if (weave.gap_position == position + 1) {
            add_woven(into,
                      (vms_location){vms_fn_intern(VMS_KIND_PHASE, VMS__UNWIND_FAILED, NULL, 0),
                                     VMS_TIER_NATIVE, 0});
            vms__thread_lose(thread, VMS__LOSS_UNWINDS, 1);
        }
        if (position == stacks->script_depth)
            into->inner_depth = into->depth;
        if (position)
            into->stack[into->depth++] = stacks->script[stacks->script_depth - position];
    }
    return true;
}

void vms__woven_free(vms__woven *woven) {
    free(woven->stack);
    free(woven->positions);
}
