/* Joins the frames that a VM finds running with the spans and floors that the recorder has kept
 * while the VM's call hooks were off. A level is the frames from one floor to the next. */
#include "os/errno_guard.h"
#include "record/tasks/regions.h"
#include "record/tasks/task.h"
#include "record/tree/frames.h"

/* The VM's frames that have yet to be pushed. The last is the outermost. */
typedef struct unpushed {
    const vms_running_frame *frames;
    size_t count;
} unpushed;

static bool is_level_finished(const unpushed *left) {
    return !left->count || left->frames[left->count - 1].token == VMS_FRAME_BASE;
}

static void push_next(vms_thread *thread, unpushed *left, bool accepted) {
    vms_running_frame frame = left->frames[--left->count];
    if (frame.token != VMS_FRAME_BASE)
        vms__push(thread, thread->head.top->node,
                  (vms__saved_frame){frame.token, VMS__KEY(frame.fn, frame.tier), accepted},
                  VMS__ENTRY_RESTORE);
}

static bool is_next(const unpushed *left, vms__saved_frame old) {
    return !is_level_finished(left) && left->frames[left->count - 1].token == old.token &&
           left->frames[left->count - 1].fn == VMS__KEY_FN(old.key);
}

static size_t count_floors(const vms_thread *thread, size_t up_to) {
    size_t count = 0;
    for (const vms__frame *frame = thread->frames + 1;
         frame <= thread->head.top && frame <= thread->frames + up_to; frame++)
        count += frame->token == VMS__TOKEN_FLOOR;
    return count;
}

static size_t index_of_floor(const vms_thread *thread, size_t number) {
    const vms__frame *frame = thread->frames;
    while (number && frame < thread->head.top)
        number -= (++frame)->token == VMS__TOKEN_FLOOR;
    return (size_t)(frame - thread->frames);
}

/* Replaces the floor of each task that is on the stack by what `convert` makes of it. True if the
 * outermost of them runs apart, so that its resumers are not on the stack. */
static bool convert_task_floors(vms_thread *thread, size_t (*convert)(const vms_thread *, size_t)) {
    for (vms_task *task = thread->tasks.running; task; task = task->resumer) {
        task->floor = convert(thread, task->floor);
        if (task->is_apart)
            return true;
    }
    return false;
}

/* Pairs the VM's coroutines with `floors`, from the innermost outwards. Gives how many it has. */
static size_t pair_levels(vms_thread *thread, unpushed *left, size_t floors, bool is_apart) {
    size_t paired = 0, inner = 0;
    while (inner < left->count && paired < floors)
        paired += left->frames[inner++].token == VMS_FRAME_BASE;
    if (paired == floors && is_apart)
        left->count = inner;
    /* Coroutines with no floor of their own share the outermost level. */
    size_t outermost = inner;
    for (size_t i = inner; i < left->count; i++)
        outermost = left->frames[i].token == VMS_FRAME_BASE ? i : outermost;
    while (outermost > inner && left->count > inner)
        push_next(thread, left, false);
    return paired;
}

static void merge(vms_thread *thread, const vms_stack *old, unpushed *left, size_t unpaired) {
    const vms__open_region *region = old->regions.all;
    for (size_t i = 0, regions = old->regions.count; i < old->count; i++) {
        vms__saved_frame frame = old->frames[i];
        if (frame.token < VMS__TOKEN_PHASE) {
            if (!unpaired && is_next(left, frame))
                push_next(thread, left, frame.accepted);
            continue;
        }
        if (frame.token == VMS__TOKEN_FLOOR && unpaired) {
            unpaired--;
        } else if (frame.token == VMS__TOKEN_FLOOR) {
            while (!is_level_finished(left))
                push_next(thread, left, false);
            left->count -= left->count > 0;
        }
        size_t depth = (size_t)(thread->head.top - thread->frames);
        vms__push(thread, thread->head.top->node, frame, VMS__ENTRY_RESTORE);
        if (!regions || region->frame != i)
            continue;
        if (thread->head.top > thread->frames + depth)
            vms__region_restore(thread, *region);
        region++, regions--;
    }
    while (left->count)
        push_next(thread, left, false);
}

void vms_stack_rebuild(vms_thread *thread, const vms_running_frame *frames, size_t count) {
    VMS__KEEP_ERRNO;
    if (!vms__probe_begin(thread) || (thread->mode & VMS__MODE_NO_CALLS))
        return;
    vms__outdate_saved_stacks();
    size_t floors = count_floors(thread, (size_t)(thread->head.top - thread->frames));
    bool is_apart = convert_task_floors(thread, count_floors);
    vms__frames_save(thread, thread->frames, &thread->scratch);
    vms__pop_to(thread, thread->frames, VMS__EVENT_LEAVE);
    unpushed left = {frames, count};
    size_t paired = pair_levels(thread, &left, floors, is_apart);
    merge(thread, &thread->scratch, &left, floors - paired);
    vms__regions_clear(&thread->scratch.regions);
    convert_task_floors(thread, index_of_floor);
}
