/* What every part of the adapter shares: the recording, and a safe way to run Ruby code.
 * Unless a comment says otherwise, everything in the adapter needs the main Ractor's global lock.
 */
#ifndef VMSCOPE_RUBY_SESSION_H
#define VMSCOPE_RUBY_SESSION_H

#include "vm.h"

#include <vmscope/vmscope.h>

typedef struct session_state {
    vms_recording *recording; /* The latest one. It stays for its results after it has stopped. */
    vms_features features;    /* 0 unless it is active. */
    vms_features lasting;     /* As vms_host.lasting. */
    /* The fiber that is running Ruby code for the adapter, or NULL. Samplers read it. */
    _Atomic(const vm_context *) own_work;
    bool ractors;              /* The program has started a Ractor. */
    bool collects_for_census;  /* The collection that is running is the adapter's own. */
    _Atomic bool has_jit;      /* A JIT was on at the start, or a sample has found its code. */
    _Atomic bool zjit;         /* The JIT that is on is ZJIT. */
    const vm_context *booting; /* The fiber that is in boot.rb, whose frames are not the user's. */
} session_state;

extern session_state session;

static inline bool session_records(vms_features features) { return session.features & features; }

/* Call this once, from the main Ractor. */
void session_note_main_ractor(void);

/* Needs no lock. */
bool session_in_main_ractor(void);

/* Runs Ruby code for the adapter, unseen by the profile and by the program's tracers. Gives Qundef
 * if it raises, and says so in the profile; and without running it near the limit of a stack. */
VALUE session_run(VALUE (*body)(VALUE), VALUE argument);

/* As session_run, for a method of VMScope::Runtime. */
VALUE session_ask(const char *method);

#endif
