#include "record/sampling/cpu_split.h"

#include "os/private_descriptors.h"

/* Less than this is the recorder's own starting and stopping, on the program's threads. */
enum { LEAST_OTHER_CPU_NS = 3 * VMS__MILLISECOND };

static uint64_t cpu_of_own_thread(const vms__own_thread *own) {
    uint64_t cpu_ns = own->is_counted ? vms__thread_cpu_ns(VMS__PEEK(own->os_thread)) : 0;
    return cpu_ns == VMS_UNKNOWN ? 0 : cpu_ns;
}

static uint64_t profiler_cpu_ns(const vms__service *service) {
    return service->retired_cpu_ns + cpu_of_own_thread(&service->ticker) +
           cpu_of_own_thread(&service->writer) + cpu_of_own_thread(&service->starter) +
           cpu_of_own_thread(&service->stopper) + vms__private_work_cpu_ns();
}

void vms__cpu_split_start(vms_recording *recording) {
    recording->cpu_split =
        (vms__cpu_split){.process_reading = vms__process_cpu_ns(),
                         .profiler_reading = profiler_cpu_ns(&recording->service)};
}

void vms__cpu_split_settle(vms_recording *recording) {
    vms__cpu_split *split = &recording->cpu_split;
    uint64_t process_ns = vms__since(split->process_reading, vms__process_cpu_ns());
    uint64_t profiler_ns =
        vms__since(split->profiler_reading, profiler_cpu_ns(&recording->service));
    split->process_reading += process_ns;
    split->profiler_reading += profiler_ns;
    if (recording->mode & VMS__MODE_PAUSED)
        return;
    split->profiler_ns += profiler_ns;
    VMS__ADD(split->other_ns, (int64_t)(process_ns - profiler_ns));
}

void vms__cpu_split_take(vms_recording *recording, uint64_t *profiler_ns, uint64_t *other_ns) {
    vms__cpu_split *split = &recording->cpu_split;
    int64_t rest_ns = VMS__PEEK(split->other_ns);
    *profiler_ns = VMS__TAKE(split->profiler_ns);
    *other_ns = rest_ns >= LEAST_OTHER_CPU_NS ? (uint64_t)rest_ns : 0;
    VMS__ADD(split->other_ns, -(int64_t)*other_ns);
    if (!*other_ns && rest_ns > 0 && (recording->mode & VMS__MODE_STOPPED))
        *profiler_ns += (uint64_t)rest_ns;
}
