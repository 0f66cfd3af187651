#include "jit.h"

#include "../session.h"
#include "call_sites.h"
#include "compilations.h"
#include "event_log.h"
#include "vm_fields.h"

static bool has_events;

static void start_events(vms_recording *recording, bool is_known_vm) {
    has_events = is_known_vm && event_log_listen();
    if (!has_events) {
        vms_jit_declare(recording, 0);
        vms_note(recording, VMS_RECORD_JIT,
                 is_known_vm ? "Compilations and deoptimisations are not available, because the "
                               "JVM runs with -XX:-LogEvents."
                             : "Compilations and deoptimisations need HotSpot 17 or 25.");
        return;
    }
    compilations_start_tally();
    vms_jit_declare(recording, VMS_JIT_BIT(VMS_JIT_COMPILED) | VMS_JIT_BIT(VMS_JIT_ABORT) |
                                   VMS_JIT_BIT(VMS_JIT_DEOPT_ONE) | VMS_JIT_BIT(VMS_JIT_DEOPT_ALL));
    /* Each counter is a true zero from here on. */
    for (vms_deopt_counter each = VMS_DEOPT_COUNT; each <= VMS_DEOPT_TIME_NS; each++)
        vms_deopt_add(each, 0);
}

static void start_types(vms_recording *recording, bool is_known_vm) {
    const char *obstacle =
        is_known_vm ? call_sites_start() : "Receiver types need HotSpot 17 or 25.";
    vms_note(recording, VMS_RECORD_TYPES,
             obstacle ? obstacle
                      : "The counts are HotSpot's own, since the JVM started. It counts calls only "
                        "until C2 has compiled them, and tells two types apart by default: a third "
                        "makes a call megamorphic.");
}

void jit_start(void) {
    if (vms_records(session.recording, VMS_RECORD_JIT))
        start_events(session.recording, vm_fields_find());
    if (vms_records(session.recording, VMS_RECORD_TYPES))
        start_types(session.recording, vm_fields_find());
}

void jit_flush(void) { call_sites_update(); }

void jit_stop(void) {
    if (has_events)
        compilations_check_tally();
    has_events = false;
    event_log_ignore();
    call_sites_stop();
}
