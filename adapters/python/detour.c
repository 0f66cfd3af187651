#include "detour.h"

#include "session.h"

detour_counts detour_frames;
bool detour_is_needed;

void detour_update(void) {
    static brief_lock lock;
    brief_lock_take(&lock);
    bool is_needed = recording(VMS_RECORD_TYPES | VMS_RECORD_TRACE) ||
                     detour_frames.with_saved_stack || detour_frames.entered_early;
    if (is_needed != detour_is_needed)
        __atomic_store_n(&detour_is_needed, is_needed, __ATOMIC_RELAXED);
    brief_lock_drop(&lock);
}
