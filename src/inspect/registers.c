#include "inspect/registers.h"

#ifdef __x86_64__

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PERIOD_NS = 100 * 1000, PATIENCE_MS = 100 };

/* The registers come in the order of their numbers. */
typedef struct sample {
    struct perf_event_header header;
    uint64_t abi, bx, dx, bp, sp, ip;
} sample;

bool registers_sample(int thread, vmd_registers *into) {
    struct perf_event_attr wanted = {
        .size = sizeof wanted,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = PERIOD_NS,
        .sample_type = PERF_SAMPLE_REGS_USER,
        .sample_regs_user = 1 << PERF_REG_X86_BX | 1 << PERF_REG_X86_DX | 1 << PERF_REG_X86_BP |
                            1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP,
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
            *into = (vmd_registers){each->ip, each->sp, each->bp, each->bx, each->dx};
            is_found = true;
        }
        munmap(ring, 2 * page);
    }
    close(event);
    return is_found;
}

#else

bool registers_sample(int thread, vmd_registers *into) {
    (void)thread, (void)into;
    return false;
}

#endif
