#include "record/tasks/requests.h"

#include "record/tasks/regions.h"
#include "record/tree/frames.h"

static bool is_inherited_request(const vms_thread *thread, const vms__frame *frame) {
    const vms__open_regions *open = &thread->tasks.regions;
    for (const vms__open_region *region = open->all; region < open->all + open->count; region++)
        if (thread->frames + region->frame == frame)
            return region->is_inherited && region->instance && region->instance->is_request;
    return false;
}

/* Sets the frames aside in the thread's scratch and pushes the region, if there is room for it.
 *
 * An inherited request is left out. A server may make the task for a connection's next request
 * while it is answering the last, and each request would then be inside all those before it. */
static bool push_beneath_frames(vms_thread *thread, vms_fn region, vms__entry entry) {
    vms__frame *base = vms__task_floor(thread);
    bool replaces = false;
    while (base < thread->head.top && base[1].token == VMS__TOKEN_REGION &&
           !(replaces = is_inherited_request(thread, base + 1)))
        base++;
    vms__frames_save(thread, base + replaces, &thread->scratch);
    vms__pop_to(thread, base, VMS__EVENT_LEAVE);
    size_t depth = (size_t)(base - thread->frames);
    vms__push(thread, base->node, (vms__saved_frame){VMS__TOKEN_REGION, region, false}, entry);
    return thread->head.top > thread->frames + depth;
}

/* The result has a reference, or is NULL. */
static vms__instance *begin_instance(vms_thread *thread, vms_fn region, uint64_t start_ns,
                                     bool is_for_another) {
    vms__open_regions *open = &thread->tasks.regions;
    size_t index = open->count;
    vms__region_begin(thread, region, start_ns ? start_ns : vms_now_ns());
    if (open->count == index || !open->all[index].instance)
        return NULL;
    open->all[index].instance->is_request = true;
    open->all[index].is_inherited = is_for_another;
    return vms__instance_hold(open->all[index].instance);
}

static vms__instance *exchange_given(vms_task *task, vms__instance *instance) {
    pthread_mutex_lock(&task->recording->tasks.lock);
    vms__instance *before = task->given;
    VMS__POKE(task->given, instance);
    pthread_mutex_unlock(&task->recording->tasks.lock);
    return before;
}

void vms_request_begin(vms_thread *thread, vms_task *owner, vms_fn region, uint64_t start_ns) {
    if (!region || !vms__stack_edit_begin(thread))
        return;
    bool is_for_another =
        owner && owner != thread->tasks.running && owner->recording == thread->recording;
    vms__instance *instance = NULL;
    vms__forget_location(thread);
    if (push_beneath_frames(thread, region, VMS__ENTRY_CALL))
        instance = begin_instance(thread, region, start_ns, is_for_another);
    vms__frames_restore_scratch(thread);
    vms__stack_edit_end(thread);
    vms__instance_release(is_for_another ? exchange_given(owner, instance) : instance);
}

void vms__request_take_given(vms_thread *thread) {
    vms_task *task = vms_task_running(thread);
    if (!task || VMS_LIKELY(!VMS__PEEK(task->given)))
        return;
    vms__instance *instance = exchange_given(task, NULL);
    if (instance && vms__stack_edit_begin(thread)) {
        if (push_beneath_frames(thread, instance->region, VMS__ENTRY_RESTORE))
            vms__region_restore(thread, (vms__open_region){.instance = instance});
        vms__frames_restore_scratch(thread);
        vms__stack_edit_end(thread);
    }
    vms__instance_release(instance);
}
