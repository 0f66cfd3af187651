/* count_events PROFILE: prints how many events the trace has, and the nanoseconds it took to read.
 */
#include <inttypes.h>
#include <stdio.h>
#include <vmscope/reader.h>

static bool count_event(void *context, const vms_event *event) {
    (void)event;
    ++*(uint64_t *)context;
    return true;
}

int main(int argc, char **argv) {
    uint64_t start_ns = vms_now_ns();
    uint64_t events = 0;
    vms_reader *reader;
    if (vms_reader_open(argc == 2 ? argv[1] : NULL, &reader) ||
        vms_reader_events(reader, count_event, &events)) {
        fprintf(stderr, "count_events: %s\n", vms_error());
        return 1;
    }
    vms_reader_close(reader);
    printf("%" PRIu64 " %" PRIu64 "\n", events, vms_now_ns() - start_ns);
    return 0;
}
