/* What the whole adapter shares. A process has one VM, and one recording of it. */
#ifndef VMSCOPE_MOAR_SESSION_H
#define VMSCOPE_MOAR_SESSION_H

#include <moar.h>
#include <stdatomic.h>
#include <vmscope/vmscope.h>

/* All but `has_started` are set before the first hook is installed, and never change. */
typedef struct moar_session {
    MVMInstance *instance;
    vms_recording *recording;
    vms_features features;
    bool is_instrumented;    /* The VM instruments its bytecode for this recording. */
    vms_fn start_phase;      /* All that comes before the program's first line. */
    vms_fn compile_phase;    /* Rakudo's compiler after that, as for EVAL. */
    atomic_bool has_started; /* The program has reached its first line. The main thread sets it. */
} moar_session;

extern moar_session session;

static inline bool session_records(vms_features features) { return session.features & features; }

#endif
