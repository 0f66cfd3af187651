#include "specialisation.h"

#include "newest.h"
#include "opcodes.h"
#include "own_work.h"
#include "session.h"

typedef enum {
    FORM_PLAIN,        /* Also every specialised form. */
    FORM_ADAPTIVE,     /* In 3.11: the form that has yet to be specialised, or could not be. */
    FORM_INSTRUMENTED, /* A hook has taken the instruction's place. */
    FORM_COMPILED      /* The entry to code that the JIT compiler made. */
} opcode_form;

/* A function is hot once the sampler has found it running this often. */
enum { HOT_TICKS = 2 };

/* Python 3.11 runs no specialised instruction while a profile function is set. */
static bool is_visible(void) {
    return PYTHON_FROM(12) || !recording(VMS_RECORD_CALLS | VMS_RECORD_TYPES);
}

static opcode_form form_of(const char *name) {
    return strstr(name, "_ADAPTIVE")         ? FORM_ADAPTIVE
           : strstr(name, "INSTRUMENTED_")   ? FORM_INSTRUMENTED
           : !strcmp(name, "ENTER_EXECUTOR") ? FORM_COMPILED
                                             : FORM_PLAIN;
}

void specialisation_install(void) {
    if (!recording(VMS_RECORD_JIT))
        return;
    uint32_t kinds = VMS_JIT_BIT(VMS_JIT_SPECIALISED) | VMS_JIT_BIT(VMS_JIT_GENERIC) |
                     VMS_JIT_BIT(VMS_JIT_COMPILED);
    vms_jit_declare(session.recording, kinds);
    if (!is_visible())
        vms_note(session.recording, VMS_RECORD_JIT,
                 "Python 3.11 specialises nothing while calls or types are recorded. Record "
                 "samples,jit to see its specialisations.");
    else if (recording(VMS_RECORD_CALLS))
        vms_note(session.recording, VMS_RECORD_JIT,
                 "Call instructions are left out, because Python does not specialise them while "
                 "calls are recorded. Record samples,jit to see them.");
}

/* An instruction that never ran looks like one that could not be specialised, but for the counter
 * in its first cache entry: each failure raises the exponent in its low bits above the first.
 */
static bool attempt_failed(const uint8_t *instruction, int base) {
    const int exponent_mask = PYTHON_FROM(15) ? 0x7 : 0xf, first_exponent = 1;
    uint16_t counter;
    memcpy(&counter, instruction + 2, sizeof counter);
    /* 3.11 puts the plain instruction back when it gives up for good. */
    if (!PYTHON_FROM(12) && *instruction == base)
        return true;
    return (counter & exponent_mask) > first_exponent;
}

static bool classify(const uint8_t *instruction, int base, vms_jit_event *event) {
    opcode_form form = form_of(opcodes[*instruction].name);
    if (form == FORM_COMPILED) {
        event->kind = VMS_JIT_COMPILED;
        event->reason = vms_label_intern(opcodes[base].name);
        return true;
    }
    if (!opcodes[base].specialisable || form == FORM_INSTRUMENTED)
        return false;
    bool specialised = *instruction != base && form == FORM_PLAIN;
    event->kind = specialised ? VMS_JIT_SPECIALISED : VMS_JIT_GENERIC;
    event->reason = vms_label_intern(opcodes[specialised ? *instruction : base].name);
    return specialised || attempt_failed(instruction, base);
}

static bool has_warmed_up(const PyCodeObject *code) {
#if PYTHON_FROM(12)
    (void)code;
    return true;
#else
    return code->co_warmup == 0;
#endif
}

void specialisation_report(PyCodeObject *code, code_record *record) {
    if (!recording(VMS_RECORD_JIT) || !is_visible() || record->ticks < HOT_TICKS ||
        record->role != ROLE_PROGRAM || !has_warmed_up(code))
        return;
    py_thread *thread = threads_any();
    newest_report();
    own_work work = own_work_begin();
    PyObject *compiled = thread ? PyCode_GetCode(code) : NULL;
    const uint8_t *bytecode = code_bytecode(code, record->sampled_copy);
    for (uint32_t at = 0; compiled && bytecode && at + 1 < record->length; at++) {
        vms_jit_event event = {.size = sizeof event, .fn = record->fn, .line = record->lines[at]};
        int base = (uint8_t)PyBytes_AS_STRING(compiled)[2 * at];
        if (base != CACHE && classify(bytecode + 2 * at, base, &event))
            vms_jit(thread->own, &event);
    }
    Py_XDECREF(compiled);
    own_work_end(work);
}
