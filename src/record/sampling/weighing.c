#include "record/sampling/weighing.h"

#include "record/sampling/stretches.h"

/* The sums of a thread's stretches that have not been weighed. */
typedef struct sampled_sums {
    uint64_t cpu_ns;
    uint64_t queued_ns;
    uint64_t waited_ns;
} sampled_sums;

static sampled_sums sum_unweighed(const vms__stretches *list) {
    sampled_sums sums = {0};
    for (size_t i = 0; i < list->count; i++) {
        const vms__stretch *stretch = &list->all[i];
        if (stretch->is_weighed)
            continue;
        sums.cpu_ns += stretch->cpu_ns;
        *(stretch->state == VMS_STATE_RUNNING ? &sums.queued_ns : &sums.waited_ns) +=
            stretch->off_cpu_ns;
    }
    return sums;
}

/* Deals out an amount in proportion to weights. Equal weights get equal parts, which the file
 * stores cheaply, and the last gets what rounding has left. */
typedef struct dealer {
    uint64_t amount_left;
    uint64_t weight_left;
    double ratio;
} dealer;

static dealer dealer_of(uint64_t amount, uint64_t weights) {
    return (dealer){amount, weights, weights ? (double)amount / (double)weights : 0};
}

static uint64_t deal(dealer *from, uint64_t weight) {
    if (!weight)
        return 0;
    from->weight_left -= weight;
    uint64_t part = from->weight_left
                        ? vms__min((uint64_t)((double)weight * from->ratio), from->amount_left)
                        : from->amount_left;
    from->amount_left -= part;
    return part;
}

static uint64_t rough_square_root(uint64_t number) {
    uint64_t root = 0;
    while (root * root < number)
        root++;
    return root;
}

/* How much of a thread's time off the CPU was spent asleep. It is what no interrupt has explained,
 * as far as the waits that ticks found support that. Each wait's length is uncertain by a tick.
 * Anything well beyond that was spent waiting for a core. */
static uint64_t time_asleep(const vms_thread *thread, sampled_sums sums, uint64_t unexplained_ns) {
    uint64_t doubt_ns = thread->recording->sampler.tick_ns *
                        (2 + 2 * rough_square_root(thread->sampler.waits_found));
    if (!sums.waited_ns)
        return 0;
    return !sums.cpu_ns || unexplained_ns <= sums.waited_ns + doubt_ns ? unexplained_ns
                                                                       : sums.waited_ns;
}

static uint64_t longest_gap_ns(const vms__sampler *sampler) {
    return 2 * vms__max(sampler->tick_ns, vms__max(sampler->period_ns, sampler->kernel_tick_ns));
}

/* No later sample will cover the time after a thread's last one, so that time goes where the last
 * one was. */
static void extend_last_samples(vms_thread *thread) {
    const vms__thread_sampler *sampler = &thread->sampler;
    sampled_sums sums = sum_unweighed(&thread->stretches);
    uint64_t gap_ns = longest_gap_ns(&thread->recording->sampler);
    uint64_t end_ns = thread->end_ns ? thread->end_ns : vms_now_ns();
    uint64_t off_cpu_ns = vms__since(thread->unsampled.cpu_ns, thread->unsampled.wall_ns);
    if (!sums.cpu_ns && sampler->has_run && thread->unsampled.cpu_ns < gap_ns)
        vms__stretch_add(thread,
                         (vms__stretch){sampler->last_running, .end_ns = end_ns, .cpu_ns = 1});
    if (!sums.waited_ns && (sampler->is_parked || sampler->was_parked) && off_cpu_ns < gap_ns)
        vms__stretch_add(thread,
                         (vms__stretch){sampler->last_wait, .end_ns = end_ns, .off_cpu_ns = 1,
                                        .state = sampler->last_wait_state});
}

static void weigh_thread(vms_thread *thread, bool is_last) {
    if (is_last)
        extend_last_samples(thread);
    sampled_sums sums = sum_unweighed(&thread->stretches);
    vms_duration *left = &thread->unsampled;
    uint64_t off_cpu_ns = vms__since(left->cpu_ns, left->wall_ns);
    uint64_t cpu_ns = sums.cpu_ns ? left->cpu_ns : 0;
    uint64_t queued_ns = vms__min(sums.queued_ns, off_cpu_ns);
    uint64_t asleep_ns = time_asleep(thread, sums, off_cpu_ns - queued_ns);
    uint64_t other_ns = sums.cpu_ns ? off_cpu_ns - queued_ns - asleep_ns : 0;
    /* A little may be the start of a wait that the next tick will find. */
    if (!is_last && !sums.waited_ns && other_ns < 2 * thread->recording->sampler.tick_ns)
        other_ns = 0;

    dealer cpu = dealer_of(cpu_ns, sums.cpu_ns), other = dealer_of(other_ns, sums.cpu_ns);
    dealer queued = dealer_of(queued_ns, sums.queued_ns);
    dealer asleep = dealer_of(asleep_ns, sums.waited_ns);
    for (size_t i = 0; i < thread->stretches.count; i++) {
        vms__stretch *stretch = &thread->stretches.all[i];
        if (stretch->is_weighed)
            continue;
        stretch->is_weighed = true;
        stretch->off_cpu_ns =
            stretch->state == VMS_STATE_RUNNING
                ? deal(&queued, stretch->off_cpu_ns) + deal(&other, stretch->cpu_ns)
                : deal(&asleep, stretch->off_cpu_ns);
        stretch->cpu_ns = deal(&cpu, stretch->cpu_ns);
    }
    left->wall_ns = vms__since(cpu_ns + queued_ns + asleep_ns + other_ns, left->wall_ns);
    left->cpu_ns -= cpu_ns;
    thread->sampler.waits_found = 0;
    thread->sampler.was_parked = thread->sampler.is_parked;
    thread->sampler.was_weighed |= cpu_ns != 0;
}

static bool is_brief(const vms_thread *thread) {
    const vms__sampler *sampler = &thread->recording->sampler;
    return thread->end_ns && thread->id > 1 && !thread->sampler.was_weighed &&
           vms__thread_is_in_stream(thread) &&
           thread->unsampled.cpu_ns < 2 * vms__max(sampler->period_ns, sampler->kernel_tick_ns);
}

static void set_unsampled_cpu(vms_thread *thread, uint64_t cpu_ns) {
    vms_duration *time = &thread->unsampled;
    *time = (vms_duration){vms__since(time->cpu_ns, time->wall_ns) + cpu_ns, cpu_ns};
}

/* A thread that lives for less than a tick may get no sample. Such threads are weighed together, so
 * those that got one stand for the rest, and their functions' times come out right. */
static void pool_brief_threads(vms_recording *recording) {
    uint64_t *pool_ns = &recording->sampler.brief_threads_cpu_ns, weights = 0;
    for (vms_thread *thread = recording->threads; thread; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        if (is_brief(thread)) {
            *pool_ns += thread->unsampled.cpu_ns;
            weights += sum_unweighed(&thread->stretches).cpu_ns;
            set_unsampled_cpu(thread, 0);
        }
        pthread_mutex_unlock(&thread->lock);
    }
    dealer pool = dealer_of(*pool_ns, weights);
    for (vms_thread *thread = recording->threads; thread && weights; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        if (is_brief(thread))
            set_unsampled_cpu(thread, deal(&pool, sum_unweighed(&thread->stretches).cpu_ns));
        pthread_mutex_unlock(&thread->lock);
    }
    *pool_ns = pool.amount_left;
}

void vms__weigh_all(vms_recording *recording, bool is_last) {
    if (!recording->is_sampled)
        return;
    pool_brief_threads(recording);
    if (is_last)
        VMS__ADD(recording->cpu_split.other_ns,
                 (int64_t)VMS__TAKE(recording->sampler.brief_threads_cpu_ns));
    for (vms_thread *thread = recording->threads; thread; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        if (vms__thread_is_in_stream(thread))
            weigh_thread(thread, is_last || thread->end_ns);
        pthread_mutex_unlock(&thread->lock);
    }
}
