#include "births.h"

#include "session.h"
#include "symbols.h"

struct birth {
    void *(*routine)(void *argument);
    void *argument;
    birth *outer; /* An audit hook may start a thread in the middle of another's start. */
    uint64_t state_id;
    uint32_t parent;
    bool is_spent;
    char name[];
};

static birth *new_birth(const char *name, uint32_t parent) {
    size_t length = name ? strlen(name) : 0;
    birth *made = calloc(1, sizeof *made + length + 1);
    if (made) {
        made->parent = parent;
        memcpy(made->name, name ? name : "", length);
    }
    return made;
}

static bool describe(birth *born, thread_origin *origin) {
    if (!born || born->is_spent)
        return false;
    born->is_spent = true;
    *origin = (thread_origin){*born->name ? born->name : NULL, born->parent, true};
    return true;
}

#if FREE_THREADED

/* The new thread runs at once, so it has to be given its birth as it is made. */
static __thread birth *awaited;
static pthread_key_t own_birth;

static void *begin(void *context) {
    birth born = *(birth *)context;
    if (pthread_setspecific(own_birth, context))
        free(context);
    return born.routine(born.argument);
}

static int create_thread(pthread_t *thread, const pthread_attr_t *attributes,
                         void *(*routine)(void *), void *argument) {
    birth *given = awaited ? new_birth(awaited->name, awaited->parent) : NULL;
    if (!given)
        return pthread_create(thread, attributes, routine, argument);
    given->routine = routine;
    given->argument = argument;
    int error = pthread_create(thread, attributes, begin, given);
    if (error)
        free(given);
    return error;
}

static bool has_key;

void births_install(void) {
    if (!has_key && (has_key = !pthread_key_create(&own_birth, free)))
        symbols_redirect("pthread_create", (void *)create_thread);
}

birth *births_expect(const char *name, uint32_t parent) {
    birth *expected = new_birth(name, parent);
    if (expected) {
        expected->outer = awaited;
        awaited = expected;
    }
    return expected;
}

void births_conclude(birth *expected, bool has_started) {
    (void)has_started;
    if (expected)
        awaited = expected->outer;
    free(expected);
}

bool births_claim(const PyThreadState *state, thread_origin *origin) {
    return has_key && state == current_state() && describe(pthread_getspecific(own_birth), origin);
}

#else

/* The new thread cannot run until its parent lets go of the global lock, so a scan finds it. */
static birth *being_scanned;

void births_install(void) {}

birth *births_expect(const char *name, uint32_t parent) { return new_birth(name, parent); }

void births_conclude(birth *expected, bool has_started) {
    if (expected && has_started) {
        expected->state_id = PyInterpreterState_ThreadHead(session.interpreter)->id;
        being_scanned = expected;
        threads_scan();
        being_scanned = NULL;
    }
    free(expected);
}

bool births_claim(const PyThreadState *state, thread_origin *origin) {
    return being_scanned && state->id == being_scanned->state_id && describe(being_scanned, origin);
}

#endif
