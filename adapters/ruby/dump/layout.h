/* What a reader needs of CRuby's private structures beyond ext/vm.h, where the adapter can ask Ruby
 * instead. Offsets are in bytes. Fields that move between patch releases are searched for. */
#ifndef VMSCOPE_RUBY_DUMP_LAYOUT_H
#define VMSCOPE_RUBY_DUMP_LAYOUT_H

#include <dump/reader.h>

#include "../ext/vm.h"

#define IN_VERSIONS(old, new) (RUBY_SINCE(4, 0) ? (new) : (old))

enum {
    WORD = sizeof(VALUE),

    VM_RACTORS = 8,
    VM_MAIN_RACTOR = 32,
    VM_MAIN_THREAD = 40,

    /* From the head of a Ractor's list of threads, to the thread that has its global lock. */
    LOCK_HOLDER_AFTER_THREADS = IN_VERSIONS(32, 72),

    /* A thread starts with its node in that list. */
    THREAD_RACTOR = 24,
    THREAD_VM = 32,
    THREAD_NATIVE = 40, /* In 4.0. Its pthread_t and id are there, and in 3.1 in the thread. */
    THREAD_CONTEXT = IN_VERSIONS(40, 48),
    THREAD_STATUS = IN_VERSIONS(92, 256),
    THREAD_FIRST_FIBER = IN_VERSIONS(328, 432), /* 0 until the thread has had another. */
    THREAD_NAME = IN_VERSIONS(352, 456),
    NATIVE_PTHREAD = IN_VERSIONS(80, 16),
    NATIVE_ID = IN_VERSIONS(88, 24),

    CONTEXT_FIBER = 40,
    CONTEXT_THREAD = 48,
    CONTEXT_SERIAL = 56, /* In 4.0. */
    FIBER_OBJECT = 16,

    ISEQ_BODY = 16,
    BODY_SIZE = 4,
    BODY_CODE = 8,
    BODY_PATH = 64,
    BODY_BASE_LABEL = 72,
    BODY_LABEL = 80,
    BODY_LINES = IN_VERSIONS(120, 112),
    BODY_LINE_COUNT = BODY_LINES + 16,
    BODY_LINE_INDEX = BODY_LINES + 24,
    LINE_ENTRY_SIZE = 12,

    DEFINITION_NAME = 32,

    CLASS_SUPER = IN_VERSIONS(16, 32),
    CLASS_EXTENSION = 24, /* In 3.1, where its name is one of the variables there. */
    EXTENSION_VARIABLES = 8,
    CLASS_ATTACHED = 136, /* In 4.0. */
    CLASS_PATH = 152,

    MONITOR_MUTEX = 16
};

enum { STATUS_BITS = 3, STATUS_ASLEEP_FOR_EVER = 2 };

#endif
