#include "early_frames.h"

#include "detour.h"
#include "shared_map.h"

static shared_map entered; /* By frame. */

bool early_frames_has(const py_frame *frame) {
    return shared_map_get(&entered, (uintptr_t)frame, 0);
}

void early_frames_add(const py_frame *frame) {
    detour_frames.entered_early += shared_map_put(&entered, (uintptr_t)frame, 0, true);
}

bool early_frames_claim(const py_frame *frame) {
    if (!detour_frames.entered_early || !shared_map_remove(&entered, (uintptr_t)frame, 0))
        return false;
    detour_frames.entered_early--;
    detour_update();
    return true;
}

void early_frames_forget_all(void) {
    shared_map_clear(&entered);
    detour_frames.entered_early = 0;
}
