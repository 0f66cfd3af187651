/* Records a trace through the C API into a folder of its own, and reads it back. */
#ifndef VMSCOPE_TESTS_TRACE_SUPPORT_H
#define VMSCOPE_TESTS_TRACE_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <vmscope/reader.h>
#include <vmscope/vmscope.h>

#include "read/model.h"

typedef struct traced_run {
    char *folder;
    char *path;
    vms_recording *recording;
    vms_thread *thread;
    vms_reader *reader;
    GArray *events; /* Of vms_event, with their texts kept. */
    GStringChunk *texts;
    bool with_stretches; /* Keeps run-start and run-end, which every thread has. */
} traced_run;

extern traced_run run;

int make_folder(void **state);
int remove_folder(void **state);
#define TRACE_TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)

/* Takes pairs of an option's name and value, then NULL. Begins the thread "main". */
void start_tracing(const char *option, ...);
void stop_tracing(void);

/* Opens the profile anew and fills run.events. Checks that time never runs backwards, and that
 * each thread pops exactly what it pushed. */
void read_events(void);

vms_fn script(const char *name);
void call(vms_fn fn);

const vms_event *event_at(guint index);
const char *name_of(const vms_event *event);
guint count_of(vms_event_kind kind);

/* The events of these kinds, or else all, such as "call f; mark hello; return f". */
void assert_story(const char *expected, uint32_t kinds);
#define KIND(name) (1U << VMS_EVENT_##name)

model *load_model(void);
uint64_t calls_in_model(const char *name);

/* The sum of the losses whose description has `word` in it. */
uint64_t losses_about(const char *word);

#endif
