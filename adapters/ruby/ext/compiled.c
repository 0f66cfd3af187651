#include "compiled.h"

#include "../../common/loaded_objects.h"
#include "chores.h"

#include <stdatomic.h>

enum { SAMPLES_PER_JIT_SEARCH = 32, PAGE_BITS = 12, PAGE_SLOTS = 64 };

static atomic_bool is_running;
static atomic_uintptr_t generated_pages[PAGE_SLOTS];

/* True for an instruction that belongs to no program or library. */
static bool is_generated(uintptr_t address) { return !loaded_object_at(address).segment_size; }

/* ZJIT marks no frame, so it is known only by its code, also when the program enables it later. */
static void find_zjit(walked_frame *innermost, uintptr_t address) {
    static unsigned samples;
    bool is_searched = RUBY_SINCE(4, 0) && !session.has_jit && innermost->tier == VMS_TIER_INTERP &&
                       samples++ % SAMPLES_PER_JIT_SEARCH == 0;
    if (innermost->kind == VM_FRAME_C || !(is_searched || innermost->tier == VMS_TIER_UNKNOWN) ||
        !is_generated(address))
        return;
    innermost->tier = VMS_TIER_JIT;
    if (is_searched)
        chores_request_from_outside(CHORE_NEW_JIT);
}

void compiled_note_walk(vms_naming *naming, bool wants_names) {
    walked_frame *frames = naming->frames;
    bool found = false;
    if (!naming->address || !naming->depth || frames->was_noted)
        return;
    frames->was_noted = true;
    find_zjit(frames, naming->address);
    for (size_t at = 0; at < naming->depth && !found; at++)
        found = frames[at].kind != VM_FRAME_C &&
                (frames[at].tier == VMS_TIER_JIT || frames[at].tier == VMS_TIER_UNKNOWN);
    is_running = found;
    if (!found) {
        chores_offer_moment_from_outside();
        return;
    }
    session.has_jit = true;
    uintptr_t page = naming->address >> PAGE_BITS;
    if (wants_names && frames->tier == VMS_TIER_JIT && generated_pages[page % PAGE_SLOTS] != page &&
        is_generated(naming->address))
        generated_pages[page % PAGE_SLOTS] = page;
}

bool compiled_is_running(void) { return is_running; }

/* Another library's generated code may be unmapped, so no page is remembered for long. */
bool compiled_holds(uintptr_t address) {
    uintptr_t page = address >> PAGE_BITS;
    if (generated_pages[page % PAGE_SLOTS] != page)
        return false;
    for (size_t at = 0; at < PAGE_SLOTS; at++)
        generated_pages[at] = 0;
    return true;
}
