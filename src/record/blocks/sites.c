#include "record/blocks/sites.h"

#include "record/blocks/gate.h"
#include "record/heap/births.h"
#include "record/native/adoption.h"
#include "record/sampling/capture.h"
#include "record/sampling/naming.h"
#include "record/tree/frames.h"

enum { MOST_STAMPS = 1 << 16 };

/* The thread that has the blocks of all OS threads which the VM does not know. Set under the roster
 * (release). */
static vms_thread *outsiders;
static vms_fn outsider_fn;

/* Needs the thread's lock. */
static vms__detail *detail_at(vms_thread *thread, const vms__node *node, uint32_t place,
                              const vms_block *block) {
    if (!node || vms__is_outside(node) || VMS__KEY_FN(node->key) == VMS_FN_PROFILER)
        return NULL;
    vms__detail key = {.node = node,
                       .place = place,
                       .line = place ? thread->places.all[place - 1].line : 0,
                       .label_and_variant = vms__label_and_variant(block->type, block->flags),
                       .fn_and_kind = VMS__KEY(0, VMS__DETAIL_ALLOC)};
    return vms__thread_add_detail(thread, &thread->samples, &key, 0, 0);
}

/* False if the roster could not be locked. The VM's callbacks may contain points of
 * cancellation. */
static bool walk_to_spot(vms_thread *thread, vms__spot *spot) {
    vms_recording *recording = thread->recording;
    if (recording->features & VMS_RECORD_NATIVE)
        vms__modules_catch_up();
    if (!vms__gate_lock_roster(recording))
        return false;
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    vms__batched_walk *walk = vms__capture_from_outside(thread, VMS_OS_THREAD_SELF);
    if (walk)
        *spot = vms__name_walk_now(thread, walk);
    pthread_mutex_unlock(&recording->roster);
    pthread_setcancelstate(cancellation, NULL);
    return walk;
}

/* Only a thread's owner gives a stamp. A library that allocates at all does so many times in a row.
 */
static vms__detail *stamped_detail(vms_thread *thread, uintptr_t stamp, uintptr_t subkey) {
    struct vms__recent_stamp *recent = &thread->recent_stamp;
    if (recent->stamp == stamp && recent->subkey == subkey)
        return recent->detail;
    pthread_mutex_lock(&thread->lock);
    vms__detail *detail = (vms__detail *)vms_map_get(&thread->stamps, stamp, subkey);
    pthread_mutex_unlock(&thread->lock);
    if (detail)
        *recent = (struct vms__recent_stamp){stamp, subkey, detail};
    return detail;
}

vms__detail *vms__site_by_walk(vms_thread *thread, const vms_block *block) {
    vms__spot spot = {.node = vms__thread_base(thread)};
    uintptr_t stamp = block->stamp && !vms__weaves(thread->recording) ? block->stamp | 1 : 0;
    uintptr_t subkey = (uintptr_t)vms__node_id(spot.node) << 32 |
                       vms__label_and_variant(block->type, block->flags);
    vms__detail *detail = stamp ? stamped_detail(thread, stamp, subkey) : NULL;
    if (detail)
        return detail;
    if (thread->recording->host.walk_stack && !walk_to_spot(thread, &spot)) {
        vms__thread_lose(thread, VMS__LOSS_BLOCK_STACKS, 1);
        stamp = 0;
    }
    pthread_mutex_lock(&thread->lock);
    detail = detail_at(thread, spot.node, spot.place, block);
    if (thread->stamps.count >= MOST_STAMPS)
        vms_map_clear(&thread->stamps);
    if (stamp && detail)
        vms_map_put(&thread->stamps, stamp, subkey, (uintptr_t)detail);
    pthread_mutex_unlock(&thread->lock);
    return detail;
}

/* Needs the roster. */
static void begin_outsiders(vms_recording *recording) {
    vms_thread *thread =
        vms__thread_begin_untimed(recording, "(native threads)", &vms__adopted_mark);
    if (!thread)
        return;
    outsider_fn = vms_fn_intern(VMS_KIND_NATIVE, "(native thread)", NULL, 0);
    VMS__PUBLISH(outsiders, thread);
}

vms__detail *vms__site_of_outsider(vms_recording *recording, const vms_block *block,
                                   vms_thread **thread) {
    if (!VMS__ACQUIRE(outsiders) && vms__gate_lock_roster(recording)) {
        if (!VMS__PEEK(outsiders))
            begin_outsiders(recording);
        pthread_mutex_unlock(&recording->roster);
    }
    vms_thread *shared = *thread = VMS__ACQUIRE(outsiders);
    if (!shared || (vms__thread_mode(shared) & VMS__MODE_STOPPED)) {
        vms__lose(&recording->notes, VMS__LOSS_BLOCKS, 1);
        return NULL;
    }
    if (vms__weaves(recording))
        return vms__site_by_walk(shared, block);
    pthread_mutex_lock(&shared->lock);
    uint32_t key = VMS__KEY(outsider_fn, VMS_TIER_NATIVE);
    vms__node *node = vms__tree_find(shared->sample_base, key);
    if (!node)
        node = vms__node_under(shared, shared->sample_base, key, VMS__ENTRY_RESTORE, false);
    vms__detail *detail = detail_at(shared, node, 0, block);
    pthread_mutex_unlock(&shared->lock);
    return detail;
}

void vms__outsiders_stop(vms_recording *recording) {
    pthread_mutex_lock(&recording->roster);
    vms_thread *thread = VMS__TAKE(outsiders);
    if (thread) {
        pthread_mutex_lock(&thread->lock);
        thread->end_ns = vms_now_ns();
        thread->described = false;
        pthread_mutex_unlock(&thread->lock);
        thread->released = true;
    }
    pthread_mutex_unlock(&recording->roster);
}
