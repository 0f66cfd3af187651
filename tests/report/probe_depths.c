/* Records a histogram, which no stock runtime does: each value from 0 to 99, once. */
#include <vmscope/vmscope.h>

int main(void) {
    const vms_features features = VMS_RECORD_CALLS | VMS_RECORD_JIT;
    const vms_host host = {
        .size = sizeof host, .runtime = "C", .supported = features, .defaults = features};
    vms_recording *recording;
    if (vms_start(&host, NULL, &recording) != VMS_OK)
        return 1;
    vms_histogram *depths = vms_histogram_intern("probe depth", VMS_SCALE_LOG2, 5);
    for (uint64_t depth = 0; depth < 100; depth++)
        vms_histogram_add(depths, depth);
    vms_status status = vms_stop(recording);
    vms_release(recording);
    return status != VMS_OK;
}
