#include "inspect/registers.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "processor/machine.h"

enum { PERIOD_NS = 100 * 1000, PATIENCE_MS = 100 };

#define WANTED_REGISTERS                                                                           \
    (UINT64_C(1) << VMS__PERF_PC | UINT64_C(1) << VMS__PERF_SP | UINT64_C(1) << VMS__PERF_FP |     \
     UINT64_C(1) << VMS__PERF_LUAJIT_BASE | UINT64_C(1) << VMS__PERF_LUAJIT_PC)

typedef struct sample {
    struct perf_event_header header;
    uint64_t abi, registers[5];
} sample;

/* The registers come in the order of their numbers. */
static uint64_t register_of(const sample *taken, int number) {
    return taken->registers[__builtin_popcountll(WANTED_REGISTERS & ((UINT64_C(1) << number) - 1))];
}

bool registers_sample(int thread, vmd_registers *into) {
    if (!VMS__PROCESSOR_IS_KNOWN)
        return false;
    struct perf_event_attr wanted = {.size = sizeof wanted,
                                     .type = PERF_TYPE_SOFTWARE,
                                     .config = PERF_COUNT_SW_TASK_CLOCK,
                                     .sample_period = PERIOD_NS,
                                     .sample_type = PERF_SAMPLE_REGS_USER,
                                     .sample_regs_user = WANTED_REGISTERS,
                                     .exclude_kernel = 1,
                                     .exclude_hv = 1,
                                     .wakeup_events = 1};
    int event = (int)syscall(SYS_perf_event_open, &wanted, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0)
        return false;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *ring = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    bool is_found = false;
    if (ring != MAP_FAILED) {
        poll(&(struct pollfd){.fd = event, .events = POLLIN}, 1, PATIENCE_MS);
        uint64_t size =
            __atomic_load_n(&((struct perf_event_mmap_page *)ring)->data_head, __ATOMIC_ACQUIRE);
        /* The last is the nearest to what the caller will read next. */
        for (const sample *each = (const sample *)(ring + page);
             size >= sizeof *each && each->header.type == PERF_RECORD_SAMPLE &&
             each->header.size == sizeof *each && (const char *)(each + 1) <= ring + 2 * page;
             each++, size -= sizeof *each) {
            *into = (vmd_registers){
                register_of(each, VMS__PERF_PC), register_of(each, VMS__PERF_SP),
                register_of(each, VMS__PERF_FP), register_of(each, VMS__PERF_LUAJIT_BASE),
                register_of(each, VMS__PERF_LUAJIT_PC)};
            is_found = true;
        }
        munmap(ring, 2 * page);
    }
    close(event);
    return is_found;
}
