#include "compilations.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "../methods.h"
#include "../perf_counters.h"
#include "../safe_reader.h"
#include "../session.h"
#include "vm_fields.h"

/* A record of the log is a time, the thread, the address of its line, and that line. */
enum { THREAD_BEFORE_LINE = 16 };

enum { TOP_LEVEL = 4, NOT_IN_A_LOOP = -1 };

typedef struct compilation {
    int id, level, entry_bci;
    uintptr_t method;
} compilation;

/* The compilation that this thread last began. */
static _Thread_local struct {
    int id;
    uint64_t start_ns;
    int failed_id; /* From a failure until the line that records it, or 0. */
    vms_label failure;
} current;

/* What the VM's own count of compilations should be at most. */
static atomic_uint_fast64_t tally;

/* The VM counts a compilation after it has logged it. 0 before the VM has started. */
static uint64_t count_of_vm(void) {
    return perf_counter_value(perf_counter_find("sun.ci.totalCompiles"));
}

void compilations_start_tally(void) { tally += count_of_vm(); }

void compilations_check_tally(void) {
    uint64_t counted = count_of_vm(), heard = atomic_exchange(&tally, 0);
    if (counted > heard)
        vms_loss(session.recording, "compilations", counted - heard);
}

static void report(vms_jit_kind kind, compilation done, vms_label reason) {
    bool is_timed = current.id == done.id;
    uint64_t time_ns = is_timed ? vms_now_ns() - current.start_ns : 0;
    method_place entry = live_method_at(done.method, done.entry_bci);
    vms_jit_report(session.recording, &(vms_jit_event){.size = sizeof(vms_jit_event),
                                                       .kind = kind,
                                                       .tier = tier_of_level(done.level, false),
                                                       .fn = entry.fn,
                                                       .line = entry.line,
                                                       .reason = reason,
                                                       .time_ns = time_ns});
    if (!is_timed)
        vms_loss(session.recording, "times of compilations that had already begun", 1);
    current.id = 0;
}

void compilations_on_code(int id, uintptr_t nmethod) {
    static const char *const levels[TOP_LEVEL + 1] = {"level 0", "level 1", "level 2, counting",
                                                      "level 3, profiling", "level 4"};
    compilation done = {.id = id,
                        .level = FIELD(uint8_t, nmethod, layout.nmethod.level),
                        .entry_bci = FIELD(int, nmethod, vm_fields.entry_bci),
                        .method = FIELD(uintptr_t, nmethod, layout.nmethod.method)};
    tally++;
    char reason[64];
    (void)snprintf(reason, sizeof reason, "%s%s", levels[done.level <= TOP_LEVEL ? done.level : 0],
                   done.entry_bci == NOT_IN_A_LOOP ? "" : ", on-stack replacement");
    report(VMS_JIT_COMPILED, done, vms_label_intern(reason));
}

void compilations_on_failure(int id, const char *reason) {
    current.failed_id = id;
    current.failure = vms_label_intern(reason);
}

/* No line names the method that failed, so it comes from the task that the thread is working on. */
static void report_failure(uintptr_t line) {
    safe_reader reader;
    safe_reader_reset(&reader);
    uintptr_t thread = safe_read_word(&reader, line - THREAD_BEFORE_LINE);
    int id = current.failed_id;
    current.failed_id = 0;
    /* Version 25 also logs each step of giving up. The compiler has let go by the last one. */
    if (safe_read_word(&reader, thread + vm_fields.compiler_thread.environment))
        return;
    uintptr_t task = safe_read_word(&reader, thread + vm_fields.compiler_thread.task);
    compilation failed = {.id = (int)safe_read_number(&reader, task + vm_fields.task.id, 4),
                          .level = (int)safe_read_number(&reader, task + vm_fields.task.level, 4),
                          .entry_bci =
                              (int)safe_read_number(&reader, task + vm_fields.task.entry_bci, 4),
                          .method = safe_read_word(&reader, task + vm_fields.task.method)};
    if (failed.id == id)
        report(VMS_JIT_ABORT, failed, current.failure);
    else
        vms_loss(session.recording, "abandoned compilations", 1);
}

/* A compilation begins with a line such as "  17 %     4       Example::main @ 12 (80 bytes)". */
void compilations_on_line(const char *line) {
    if (current.failed_id) {
        report_failure((uintptr_t)line);
        return;
    }
    char *rest;
    long id = strtol(line, &rest, 10);
    if (id > 0 && id <= INT32_MAX && *rest == ' ') {
        current.id = (int)id;
        current.start_ns = vms_now_ns();
    }
}
