#include "arguments.h"

#include "classes.h"
#include "session.h"

static int named_count(const PyCodeObject *code) {
    return code->co_argcount + code->co_kwonlyargcount;
}

static void add_sites(code_record *record, const PyCodeObject *code) {
    SCRATCH char name[TEXT_SIZE];
    uint32_t limit = vms_setting_of(session.recording, VMS_SETTING_TYPE_LIMIT);
    record->arguments = calloc(named_count(code), sizeof *record->arguments);
    record->argument_count = record->arguments ? named_count(code) : 0;
    for (uint32_t i = 0; i < record->argument_count; i++)
        /* A name with a dot is the iterator that the compiler passes to a comprehension. */
        if (text_read(name, PyTuple_GET_ITEM(code->co_localsplusnames, i), read_directly) &&
            *name != '.')
            record->arguments[i] =
                vms_site_new(record->fn, code->co_firstlineno, vms_label_intern(name), limit);
}

/* The gaps vary, so that they cannot fall in step with the program. */
static uint16_t calls_until_next_check(void) {
    static PER_THREAD uint32_t seed;
    seed = seed * 1664525 + 1013904223;
    return (uint16_t)(seed >> 25);
}

static bool is_news(const vms_site *site, vms_observation seen) {
    vms_site_summary summary;
    vms_site_read(site, &summary);
    bool is_new = seen && summary.state < VMS_SITE_MEGAMORPHIC;
    for (size_t i = 0; i < VMS_SITE_WIDTH; i++)
        is_new &= summary.seen[i] != seen;
    return is_new;
}

/* Parallel threads count down for themselves, so that most calls write nothing that they share. */
static uint16_t *countdown_for(code_record *record) {
    static PER_THREAD uint16_t own;
    return FREE_THREADED ? &own : &record->calls_until_check;
}

static void observe(code_record *record, const py_frame *frame) {
    if (!record->arguments)
        add_sites(record, frame_code(frame));
    bool wants_more = false;
    for (uint32_t i = 0; i < record->argument_count; i++) {
        vms_site *site = record->arguments[i];
        PyObject *value = site ? frame_variable(frame, (int)i) : NULL;
        if (!value)
            continue;
        vms_observation seen = classes_observation(Py_TYPE(value));
        if (record->observed_enough && is_news(site, seen))
            vms_site_rearm(site, vms_setting_of(session.recording, VMS_SETTING_TYPE_LIMIT), false);
        wants_more |= vms_observe(site, seen);
    }
    __atomic_store_n(&record->observed_enough, !wants_more, __ATOMIC_RELAXED);
    if (!wants_more)
        *countdown_for(record) = calls_until_next_check();
}

bool arguments_observe(code_record *record, const py_frame *frame) {
    static brief_lock locks[64];
    if (__atomic_load_n(&record->observed_enough, __ATOMIC_RELAXED) && *countdown_for(record)) {
        --*countdown_for(record);
        return true;
    }
    if (record->fn == VMS_FN_UNKNOWN || !named_count(frame_code(frame)))
        return false;
    if (vms_is_paused(session.recording))
        return true;
    brief_lock *lock = &locks[record->fn % Py_ARRAY_LENGTH(locks)];
    brief_lock_take(lock);
    observe(record, frame);
    brief_lock_drop(lock);
    return true;
}

void arguments_release(code_record *record) {
    for (uint32_t i = 0; i < record->argument_count; i++)
        vms_site_free(record->arguments[i]);
    free(record->arguments);
    record->arguments = NULL;
    record->argument_count = 0;
    record->observed_enough = false;
    record->calls_until_check = 0;
}

uint32_t arguments_count(const py_frame *frame) {
    const PyCodeObject *code = frame_code(frame);
    int next = named_count(code);
    Py_ssize_t count = next;
    PyObject *rest = code->co_flags & CO_VARARGS ? frame_variable(frame, next++) : NULL;
    if (rest && PyTuple_Check(rest))
        count += PyTuple_GET_SIZE(rest);
    PyObject *keywords = code->co_flags & CO_VARKEYWORDS ? frame_variable(frame, next) : NULL;
    if (keywords && PyDict_Check(keywords))
        count += PyDict_GET_SIZE(keywords);
    return count;
}
