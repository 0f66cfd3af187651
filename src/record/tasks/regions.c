#include "record/tasks/regions.h"

#include <stdlib.h>

#include "format/durations.h"
#include "os/errno_guard.h"

static uint32_t last_serial;

vms__instance *vms__instance_hold(vms__instance *instance) {
    if (instance)
        VMS__ADD(instance->references, 1);
    return instance;
}

void vms__instance_release(vms__instance *instance) {
    if (instance && !__atomic_sub_fetch(&instance->references, 1, __ATOMIC_ACQ_REL))
        free(instance);
}

static void publish_serials(vms_thread *thread) {
    const vms__open_regions *open = &thread->tasks.regions;
    for (size_t i = 0; i < VMS__SAMPLE_INSTANCES; i++) {
        const vms__instance *instance =
            i < open->count ? open->all[open->count - 1 - i].instance : NULL;
        VMS__POKE(thread->tasks.serials[i], instance ? instance->serial : 0);
    }
}

void vms__region_restore(vms_thread *thread, vms__open_region saved) {
    vms__open_regions *open = &thread->tasks.regions;
    if (!VMS__RESERVE(open->all, open->capacity, open->count + 1)) {
        vms__thread_lose(thread, VMS__LOSS_INSTANCES, 1);
        return;
    }
    open->all[open->count++] =
        (vms__open_region){vms__instance_hold(saved.instance),
                           (size_t)(thread->head.top - thread->frames), saved.is_inherited};
    publish_serials(thread);
}

void vms__region_begin(vms_thread *thread, vms_fn region, uint64_t start_ns) {
    VMS__KEEP_ERRNO;
    vms__instance *instance = malloc(sizeof *instance);
    uint32_t serial = VMS__ADD(last_serial, 1);
    if (instance)
        *instance = (vms__instance){.references = 1,
                                    .serial = serial ? serial : VMS__ADD(last_serial, 1),
                                    .region = region,
                                    .is_open = !(thread->mode & VMS__MODE_PAUSED),
                                    .stream = thread->recording->tasks.stream,
                                    .start_ns = start_ns};
    else
        vms__thread_lose(thread, VMS__LOSS_INSTANCES, 1);
    vms__region_restore(thread, (vms__open_region){.instance = instance});
    vms__instance_release(instance);
}

static vms__slowest *slowest_of(vms__tasks *tasks, vms_fn region) {
    VMS__KEEP_ERRNO;
    vms__slowest *slowest = (vms__slowest *)(uintptr_t)vms_map_get(&tasks->slowest, region, 0);
    if (slowest || !(slowest = calloc(1, sizeof *slowest)) ||
        vms_map_put(&tasks->slowest, region, 0, (uintptr_t)slowest))
        return slowest;
    free(slowest);
    return NULL;
}

static void keep_if_slow(vms_thread *thread, const vms__instance *instance, const vms__node *node,
                         uint64_t duration_ns) {
    vms__tasks *tasks = &thread->recording->tasks;
    pthread_mutex_lock(&tasks->lock);
    vms__slowest *slowest = slowest_of(tasks, instance->region);
    vms__slow_instance *fastest = slowest ? slowest->instances : NULL;
    for (size_t i = 1; slowest && i < VMS__SLOWEST_INSTANCES; i++)
        if (slowest->instances[i].duration_ns < fastest->duration_ns)
            fastest = &slowest->instances[i];
    if (!fastest) {
        vms__thread_lose(thread, VMS__LOSS_INSTANCES, 1);
    } else if (duration_ns > fastest->duration_ns) {
        *fastest = (vms__slow_instance){{.serial = instance->serial,
                                         .region = instance->region,
                                         .start_ns = instance->start_ns,
                                         .wait_count = instance->wait_count},
                                        duration_ns,
                                        thread->id,
                                        vms__own_id(thread, vms__node_id(node)),
                                        false};
        for (size_t i = 0; i < instance->wait_count; i++)
            fastest->instance.waits[i] = instance->waits[i];
    }
    pthread_mutex_unlock(&tasks->lock);
}

static void end_instance(vms_thread *thread, const vms__open_region *open) {
    vms__instance *instance = open->instance;
    const vms__node *node = thread->frames[open->frame].node;
    if (!instance || !VMS__TAKE(instance->is_open) || !thread->id || vms__is_outside(node) ||
        instance->stream != thread->recording->tasks.stream || (thread->mode & VMS__MODE_PAUSED))
        return;
    uint64_t duration_ns = vms__max(vms__since(instance->start_ns, vms_now_ns()), 1);
    vms__detail key = {.node = node,
                       .line = vms__duration_bucket(duration_ns),
                       .fn_and_kind = VMS__KEY(instance->region, VMS__DETAIL_DURATION)};
    vms__thread_add_detail(thread, &thread->events, &key, 1, duration_ns);
    keep_if_slow(thread, instance, node, duration_ns);
}

void vms__region_end(vms_thread *thread, const vms__frame *frame) {
    const vms__open_regions *open = &thread->tasks.regions;
    for (size_t i = open->count; i--;)
        if (open->all[i].frame == (size_t)(frame - thread->frames))
            end_instance(thread, &open->all[i]);
}

void vms__regions_pop(vms_thread *thread, const vms__frame *keep, bool suspended) {
    vms__open_regions *open = &thread->tasks.regions;
    while (open->count && open->all[open->count - 1].frame > (size_t)(keep - thread->frames)) {
        const vms__open_region *last = &open->all[--open->count];
        bool goes_on = suspended && last->instance && VMS__PEEK(last->instance->references) > 1;
        if (!last->is_inherited && !goes_on)
            end_instance(thread, last);
        vms__instance_release(last->instance);
    }
    publish_serials(thread);
}

void vms__regions_save(vms_thread *thread, const vms__frame *keep, vms__open_regions *into) {
    const vms__open_regions *open = &thread->tasks.regions;
    size_t base = (size_t)(keep - thread->frames), first = open->count;
    while (first && open->all[first - 1].frame > base)
        first--;
    vms__regions_clear(into);
    if (!VMS__RESERVE(into->all, into->capacity, open->count - first)) {
        vms__thread_lose(thread, VMS__LOSS_INSTANCES, open->count - first);
        return;
    }
    for (size_t i = first; i < open->count; i++)
        into->all[into->count++] =
            (vms__open_region){vms__instance_hold(open->all[i].instance),
                               open->all[i].frame - base - 1, open->all[i].is_inherited};
}

bool vms__region_is_open(const vms_thread *thread, const vms__instance *instance) {
    const vms__open_regions *open = &thread->tasks.regions;
    for (size_t i = 0; i < open->count; i++)
        if (open->all[i].instance == instance)
            return true;
    return false;
}

void vms__regions_clear(vms__open_regions *regions) {
    while (regions->count)
        vms__instance_release(regions->all[--regions->count].instance);
}

void vms__instance_add_wait(vms__instance *instance, vms__await_sum wait) {
    vms__await_sum *sum = instance->waits, *end = sum + instance->wait_count;
    while (sum < end &&
           (sum->thread != wait.thread || sum->node != wait.node || sum->place != wait.place))
        sum++;
    if (sum == end && instance->wait_count < VMS__WAITS_PER_INSTANCE) {
        bool is_last = ++instance->wait_count == VMS__WAITS_PER_INSTANCE;
        *sum = is_last ? (vms__await_sum){0}
                       : (vms__await_sum){wait.thread, wait.node, wait.place, 0, 0};
    } else if (sum == end) {
        /* When there is no room, the longest waits keep their places, and the shortest is added to
         * the rest. */
        vms__await_sum *rest = end - 1, *shortest = instance->waits;
        for (sum = shortest; sum < rest; sum++)
            shortest = sum->time_ns < shortest->time_ns ? sum : shortest;
        if (shortest->time_ns < wait.time_ns) {
            vms__await_sum displaced = *shortest;
            *shortest = wait;
            wait = displaced;
        }
    }
    sum->count += wait.count;
    sum->time_ns += wait.time_ns;
}

static bool report_unwritten(void *context, vms_map_entry *entry) {
    vms_recording *recording = context;
    vms__task_news *news = &recording->tasks.news;
    vms__slowest *slowest = (vms__slowest *)(uintptr_t)entry->value;
    for (size_t i = 0; i < VMS__SLOWEST_INSTANCES; i++) {
        vms__slow_instance *slow = &slowest->instances[i];
        if (!slow->duration_ns || slow->is_written ||
            !VMS__RESERVE(news->slow, news->slow_capacity, news->slow_count + 1))
            continue;
        news->slow[news->slow_count++] = *slow;
        slow->is_written = true;
    }
    return true;
}

void vms__slowest_report(vms_recording *recording) {
    vms_map_visit(&recording->tasks.slowest, report_unwritten, recording);
}

static bool free_slowest(void *context, vms_map_entry *entry) {
    (void)context;
    free((void *)(uintptr_t)entry->value);
    return true;
}

void vms__slowest_forget(vms__tasks *tasks) {
    vms_map_visit(&tasks->slowest, free_slowest, NULL);
    vms_map_clear(&tasks->slowest);
}
