#include "record/output/disk_work.h"

#include <unistd.h>

#include "base/shared.h"

/* A pid, because a child may be forked in the middle of its parent's work. */
static pid_t disk_worker;

void vms__disk_work_begin(void) { VMS__POKE(disk_worker, getpid()); }

void vms__disk_work_end(void) { VMS__POKE(disk_worker, 0); }

bool vms__disk_work_is_under_way(void) { return VMS__PEEK(disk_worker) == getpid(); }
